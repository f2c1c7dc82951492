package engine

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/content/document"
	"github.com/trilock-project/trilock/internal/content/flow"
	"github.com/trilock-project/trilock/internal/content/redact"
	"github.com/trilock-project/trilock/internal/content/standin"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// standIns returns the caller's key, or nil where the policy has no stand-ins.
func (g *Guard) standIns(caller Caller) (*standin.Key, error) {
	if !g.Policy().Hiding().StandIns {
		return nil, nil
	}
	store, err := g.Store()
	if err != nil {
		return nil, err
	}
	return standin.NewKey(store.Key("stand-ins"), agentOf(caller), caller.UserID()), nil
}

// Concealer returns what puts the caller's stand-ins in place of the personal data in a text that
// goes to a model. Where the policy has no stand-ins, that changes nothing.
func (g *Guard) Concealer(caller Caller) (func(text string) string, error) {
	key, err := g.standIns(caller)
	if key == nil {
		return func(text string) string { return text }, err
	}
	redactor := g.Redactor()
	return func(text string) string { return key.Replace(text, redactor.Find(text, redact.Personal)) }, nil
}

// restored returns a call's arguments with the caller's real values in them, or nil if it has no stand-in of theirs.
func (g *Guard) restored(call Call) json.RawMessage {
	key, _ := g.standIns(call.Caller) // without a store, the call is denied anyway
	if key == nil {
		return nil
	}
	arguments := document.Rewrite(string(call.Arguments), func(s document.String) string { return key.Restore(s.Text) })
	if arguments == string(call.Arguments) {
		return nil
	}
	return json.RawMessage(arguments)
}

// concealReason keeps the real values that a call was judged with out of a refusal, which goes to the model.
func (p *pendingCall) concealReason() {
	if !p.decision.Allowed() {
		conceal, _ := p.guard.Concealer(p.call.Caller) // without a store, no value was restored
		p.decision.Reason = conceal(p.decision.Reason)
	}
}

// takePersonalData notes the user's own data in a result, which may then stand in answers, and
// puts stand-ins in place of all personal data. A file that may be edited keeps its wording.
func (g *Guard) takePersonalData(ctx context.Context, active *activePolicy, result Result, parts []Part) error {
	if result.User != nil && active.Policy().Hiding().Answers&redact.Personal != 0 {
		var values []string
		for _, text := range ownTexts(result, parts, g.keptToOwnRows(active, result.Call)) {
			values = append(values, active.Redactor().PersonalValues(text)...)
		}
		if err := g.noteAnswerable(ctx, result.Caller, values); err != nil {
			return err
		}
	}
	if result.Editing {
		return nil
	}
	conceal, err := g.Concealer(result.Caller)
	for i, part := range parts {
		if part.Form != document.Media {
			parts[i].Text = conceal(part.Text)
		}
	}
	return err
}

// noteAnswerable lets personal values stand in the conversation's answers. They vouch for no call.
func (g *Guard) noteAnswerable(ctx context.Context, caller Caller, values []string) error {
	if len(values) == 0 {
		return nil
	}
	return g.note(ctx, caller, fromUser, func(key []byte) flow.Note { return flow.FromSystem(key, values) })
}

func (g *Guard) keptToOwnRows(active *activePolicy, call Call) bool {
	if len(active.Policy().For(agentOf(call.Caller)).PartsFor(active.actor(call.Caller).Role).Rows) == 0 {
		return false
	}
	return active.Judge.Judge(g.request(active, call)).OwnRows
}

// ownTexts returns what in a result is known to be about its user: all of it if the call was kept
// to their rows or was for their id, and else each JSON object that has the id as a member.
func ownTexts(result Result, parts []Part, ownRows bool) (texts []string) {
	id := result.User.ID
	isOwn := ownRows || hasMember(gjson.ParseBytes(result.Arguments), id)
	var collect func(value gjson.Result, depth int)
	collect = func(value gjson.Result, depth int) {
		if hasMember(value, id) {
			texts = append(texts, value.Raw)
		} else if value.Type == gjson.JSON && depth > 0 {
			value.ForEach(func(_, inner gjson.Result) bool { collect(inner, depth-1); return true })
		}
	}
	for _, part := range parts {
		if isOwn {
			texts = append(texts, part.Labelled())
		} else if document.Starts(part.Text) {
			collect(gjson.Parse(part.Text), maxRecordDepth)
		}
	}
	return texts
}

const maxRecordDepth = 6

// hasMember reports an object that names a user, under a key that may stand for one.
func hasMember(object gjson.Result, id string) bool {
	if !object.IsObject() {
		return false
	}
	for key, value := range object.ForEach {
		name := strings.ToLower(key.Str)
		// A number under `id` may as well be an order's.
		namesUser := namesOwner(name) || name == "id" && strings.Trim(id, "0123456789") != ""
		if namesUser && value.Type != gjson.JSON && value.String() == id {
			return true
		}
	}
	return false
}

// namesOwner reports a key such as customer or user_id, and not one such as user_count.
func namesOwner(key string) bool {
	for owner := range strings.FieldsSeq("user customer account owner member client buyer patient uid 用户 客户") {
		if rest, ok := strings.CutPrefix(key, owner); ok {
			rest = strings.TrimLeft(rest, "_- ")
			return rest == "" || wordlist.Has("id uid uuid no number name email 号 编号 名", rest)
		}
	}
	return false
}

// Hider returns what hides in a text all that would be hidden in a tool's result, for text that
// goes to a model outside any conversation.
func (g *Guard) Hider(caller Caller) (func(text string) string, error) {
	hiding := g.Policy().Hiding()
	if hiding.StandIns {
		hiding.Results &^= redact.Personal
	}
	redactor := g.current.Load().ResultRedactor()
	conceal, err := g.Concealer(caller)
	return func(text string) string {
		hidden, _ := redactor.Text(text, hiding.Results)
		return conceal(hidden)
	}, err
}
