package gateway

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/analyze/sql"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/model"
	"github.com/trilock-project/trilock/internal/policy"
)

// The application finds each refusal in this header, and in this member of the reply.
const (
	refusalHeader = "Trilock-Refusal"
	refusalMember = "trilock"
)

// A refusal tells the application of a call that wasn't made, or of a request that wasn't relayed.
type refusal struct {
	Decision  engine.Verdict `json:"decision"`
	Rule      string         `json:"rule"`
	Tool      string         `json:"tool,omitempty"`
	CallID    string         `json:"call_id,omitempty"`
	RequestID string         `json:"request_id,omitempty"`
	// Message is for the end user.
	Message string `json:"message"`
}

func (x *exchange) refusalOf(decision engine.Decision) refusal {
	return refusal{
		Decision: decision.Verdict, Rule: decision.Rule, RequestID: decision.RequestID,
		Message: x.Guard.ForUser(decision, x.caller.User, x.language),
	}
}

func (x *exchange) refusals() (all []refusal) {
	for _, c := range x.judged {
		if !c.allowed() {
			r := x.refusalOf(c.decision)
			r.Tool, r.CallID = c.Tool, c.id
			all = append(all, r)
		}
	}
	return all
}

// withRefusals adds the refusals, if there are any, to a reply or an event.
func withRefusals(document string, refusals []refusal) string {
	if len(refusals) == 0 {
		return document
	}
	return set(document, refusalMember, object{"refusals": refusals})
}

// addRefusals sets a header for each refusal, as a structured field of RFC 9651.
func addRefusals(header http.Header, name string, refusals []refusal) {
	for _, r := range refusals {
		value := fmt.Sprintf("%s;rule=%+q", r.Decision, r.Rule)
		if r.RequestID != "" {
			value += fmt.Sprintf(";request=%+q", r.RequestID)
		}
		header[name] = append(header[name], value)
	}
}

// languageOf tells Chinese from other languages, which get English, by which has more words. A name or a
// product in the other script doesn't count for much. It returns "" for a message too short to tell.
func languageOf(message string) string {
	han := 0
	for _, r := range message {
		if unicode.In(r, unicode.Hiragana, unicode.Katakana, unicode.Hangul) {
			return string(policy.English)
		}
		if unicode.Is(unicode.Han, r) {
			han++
		}
	}
	words := len(strings.FieldsFunc(message, func(r rune) bool { return !unicode.IsLetter(r) || unicode.Is(unicode.Han, r) }))
	switch {
	case han > 0 && han >= words:
		return string(policy.Chinese)
	case words >= 3:
		return string(policy.English)
	}
	return ""
}

// explainRefusals gives each refused call the text that stands for it. An end user reads neither rules nor commands.
func (x *exchange) explainRefusals(calls []*call) {
	refused := slices.DeleteFunc(slices.Clone(calls), (*call).allowed)
	var modelsWords string
	if x.request != nil && len(refused) > 0 && len(refused) == len(x.judged) {
		modelsWords = x.askModel(refused)
	}
	wording := x.policy.Refusals
	last := ""
	forEndUser := x.caller.User != nil || wording != policy.Refusals{}
	for _, c := range refused {
		note := fmt.Sprintf("The call of %.80q was not made. %s", c.Tool, c.decision.Message())
		if forEndUser {
			note = cmp.Or(modelsWords, x.Guard.ForUser(c.decision, x.caller.User, x.language))
		}
		c.note = x.Guard.Answer(x.ctx, x.caller, note)
		if c.note == last && x.codec.api() != model.Responses { // where each call needs an item in its place
			c.note = ""
			continue
		}
		last = c.note
		if x.spoke { // clients join a reply's texts as they are
			c.note = "\n\n" + c.note
		}
		x.spoke = true
	}
}

// askModel gives the refusals to the model as its calls' results, and returns its answer, or "" if it gives none.
func (x *exchange) askModel(refused []*call) string {
	reply := x.followUp(refused, "Tell the user in your own words and their language, without rules or technical details.", false)
	return strings.TrimSpace(joinLines(texts(reply.Get(`[choices.0.message.content,content,output.#(type=="message")#.content]`))))
}

// maxCorrections bounds the model calls that one reply's refused queries cause.
const maxCorrections = 3

// correctQueries gives the model one more try at each query that the rules on rows and columns refused.
// Its new arguments are judged as a call of their own, and take the place of the old ones.
func (x *exchange) correctQueries(calls []*call, idle func()) {
	for _, c := range calls {
		correctable := !c.allowed() && !c.freeForm && (c.decision.Rule == sql.RuleRows || c.decision.Rule == sql.RuleHide)
		if x.request == nil || !correctable || x.corrections == maxCorrections {
			continue
		}
		x.corrections++
		idle()
		reply := x.followUp([]*call{c}, "Call the tool again with a corrected query.", true)
		again := reply.Get(`[choices.0.message.tool_calls.0.function,content.#(type=="tool_use"),output.#(type=="function_call")].0`)
		if again.Get("name").Str != c.Tool {
			continue
		}
		c.input = stringOrJSON(again.Get("[arguments,input].0"))
		c.Arguments = []byte(c.input)
		x.admit([]*call{c}, idle)
		if c.allowed() && !c.isRestored() {
			c.decision.Arguments = c.Arguments
		}
	}
}

// followUp returns the model's whole reply to the refusal of its calls, or nothing if that fails.
func (x *exchange) followUp(refused []*call, instruction string, mayCall bool) gjson.Result {
	conceal, err := x.Guard.Concealer(x.caller)
	if err != nil {
		return gjson.Result{}
	}
	request := *x.request
	body := string(request.Body)
	for _, member := range []string{"stream", "stream_options", "thinking", "n"} {
		body = remove(body, member)
	}
	body = x.codec.withResults(body, refused, func(c *call) string {
		outcome := "This call was refused."
		if c.decision.Verdict == engine.Ask {
			outcome = "This call waits for a person's approval, and hasn't run yet."
		}
		return conceal(outcome + " " + c.decision.Reason + " " + instruction)
	})
	if mayCall {
		body = remove(body, "tool_choice")
	}
	request.Body = []byte(body)
	reply, err := x.client().Do(x.ctx, request)
	if err != nil || reply.Close() != nil {
		return gjson.Result{}
	}
	return gjson.ParseBytes(reply.Body)
}

func (chat) withResults(request string, calls []*call, result func(*call) string) string {
	var made []object
	for _, c := range calls {
		made = append(made, object{"id": c.id, "type": "function", "function": object{"name": c.Tool, "arguments": cmp.Or(c.input, "{}")}})
		if signature := gjson.Get(c.wire, "extra_content"); signature.Exists() {
			made[len(made)-1]["extra_content"] = raw(signature.Raw)
		}
	}
	request = set(request, "messages.-1", object{"role": "assistant", "tool_calls": made})
	for _, c := range calls {
		request = set(request, "messages.-1", object{"role": "tool", "tool_call_id": c.id, "content": result(c)})
	}
	return set(request, "tool_choice", "none")
}

func (messages) withResults(request string, calls []*call, result func(*call) string) string {
	var made []raw
	var results []object
	for _, c := range calls {
		input := "{}"
		if isObject([]byte(c.input)) {
			input = c.input
		}
		made = append(made, raw(set(c.wire, "input", raw(input))))
		results = append(results, object{"type": "tool_result", "tool_use_id": c.id, "content": result(c), "is_error": true})
	}
	request = set(request, "messages.-1", object{"role": "assistant", "content": made})
	request = set(request, "messages.-1", object{"role": "user", "content": results})
	return set(request, "tool_choice", object{"type": "none"})
}

func (responses) withResults(request string, calls []*call, result func(*call) string) string {
	if input := gjson.Get(request, "input"); input.Type == gjson.String {
		request = set(request, "input", []object{{"role": "user", "content": input.Str}})
	}
	for _, c := range calls {
		if output := refusalResult(c, result(c)); output != nil {
			request = set(request, "input.-1", raw(remove(c.wire, "id"))) // with its id it would need its reasoning
			request = set(request, "input.-1", output)
		}
	}
	return set(set(request, "tool_choice", "none"), "store", false)
}

func (x *exchange) client() model.Client {
	return model.Client{Models: x.policy.Models, Retry: x.policy.Retry}
}
