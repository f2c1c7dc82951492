package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/analyze/gitindex"
	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/undo"
)

const (
	ruleNotSaved = "not-saved"
	saveTimeout  = 12 * time.Second
	// mostListed is how many of a call's changes its audit record names.
	mostListed = 20
)

// timeToSave leaves a hook the time to commit and answer before its own deadline.
func timeToSave(ctx context.Context) time.Duration {
	if deadline, limited := ctx.Deadline(); limited {
		return min(saveTimeout, time.Until(deadline)*3/5)
	}
	return saveTimeout
}

// savesFirst reports whether calls are saved for undo.
func (g *Guard) savesFirst(active *activePolicy) bool {
	return g.undoFolder != "" && active.Policy().Undo.Enabled
}

// judgedAsSaved reports whether the judge may count on undo.
func (g *Guard) judgedAsSaved(active *activePolicy) bool {
	return (g.undoFolder != "" || g.options.AssumeUndo) && active.Policy().Undo.Enabled
}

// undoFolder returns where work is saved beside a store, or "" for one that has no place on the disk.
func undoFolder(store string) string {
	folder, err := undo.FolderFor(store)
	if err != nil || store == InMemory {
		return ""
	}
	return folder
}

func (g *Guard) savedWork(active *activePolicy) undo.History {
	section := active.Policy().Undo
	history := undo.History{Folder: g.undoFolder, Workspace: g.Workspace(), Settings: undo.Settings{
		Keep: time.Duration(section.KeepDays) * 24 * time.Hour, Budget: int64(section.MaxSizeMB) << 20,
		Rebuilt: slices.Concat(section.LeaveOut, active.Policy().Files.Disposable),
	}}
	for _, own := range g.place.Resolver.Own {
		if own.Private {
			history.Private = append(history.Private, own.Path)
		}
	}
	return history
}

// save saves what the call may change, as it was just judged. If what it names can't be saved, it asks.
// That comes before the ledger, and before any question, since a host asks in its own time.
func (p *pendingCall) save(ctx context.Context) {
	p.forgetSaved(ctx)
	if p.judgement.Verdict == Deny || !p.guard.savesFirst(p.active) {
		return
	}
	history, ops := p.guard.savedWork(p.active), p.judgement.Operations
	if p.effects != nil {
		ops = p.effects()
	}
	reach, lasting := reachOf(history, ops, p.judgement.Verdict == Ask || p.judgement.Would != ""), lastingEffects(ops)
	for _, loss := range p.judgement.Losses {
		if loss.Of == operation.UntrackedAndIgnored && history.Holds(loss.Under) {
			reach.Targets = append(reach.Targets, loss.Under) // with the small files of its build folders
		}
	}
	if len(reach.Targets)+len(reach.Folders) == 0 && (len(lasting) == 0 || !operation.Any(ops, operation.ShellExecute)) {
		return
	}
	ctx, stop := context.WithTimeout(ctx, timeToSave(ctx))
	defer stop()
	who := p.active.actor(p.call.Caller)
	record := undo.Call{Agent: who.Agent, Session: who.Session, Command: p.describe(history, reach), Lasting: lasting}
	id, gaps, err := history.Begin(ctx, record, reach)
	p.saved = id

	var indexes gitindex.Snapshot
	needed := func(gap undo.Gap) bool {
		return !undo.InGit(gap.Path) && (gap.Named || mayDiscard(&indexes, p.judgement.Losses, gap.Path))
	}
	switch {
	case err != nil && (len(reach.Targets) > 0 || p.judgement.NeedsUndo):
		p.askUnsaved(fmt.Sprintf("This can't be undone, since saving failed: %v.", err))
	case err != nil:
		p.notice = fmt.Sprintf("Trilock couldn't save the project, so this call can't be undone: %v.", err)
	case slices.ContainsFunc(gaps, needed):
		p.askUnsaved("This can't be undone. " + describeGaps(history, gaps, needed))
	case slices.ContainsFunc(gaps, isNew):
		p.notice = "Trilock's undo doesn't cover everything here. " + describeGaps(history, gaps, isNew)
	}
}

// mayDiscard reports whether a git command throws away edits that a file may have.
func mayDiscard(indexes *gitindex.Snapshot, losses []operation.Loss, file string) bool {
	return slices.ContainsFunc(losses, func(loss operation.Loss) bool {
		switch loss.Of {
		case operation.Edits, operation.StagedAndEdits:
			return paths.Within(file, loss.Under) && !indexes.Untracked(file)
		case operation.Untracked, operation.UntrackedAndIgnored:
			return paths.Within(file, loss.Under)
		}
		return false
	})
}

func isNew(gap undo.Gap) bool { return gap.New }

func (p *pendingCall) askUnsaved(why string) {
	if p.judgement.Verdict == Ask {
		p.judgement.Reason += " " + why
		return
	}
	p.judgement.Object(Ask, ruleNotSaved, why, nil)
}

// awaitResult ties what was saved to the call's result, or forgets it if the call won't run.
func (p *pendingCall) awaitResult(ctx context.Context) {
	p.decision.Notice = p.notice
	if !p.decision.Allowed() && (p.decision.Verdict != Ask || !p.leftToHost) {
		p.forgetSaved(ctx)
	} else if p.saved != 0 {
		// Without the tie the next scan notes the changes, as when no result comes.
		_ = p.guard.savedWork(p.active).Await(p.saved, resultKey(p.call, p.decision.ID))
	}
}

func (p *pendingCall) forgetSaved(ctx context.Context) {
	if p.saved != 0 {
		ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), timeToSave(ctx))
		defer stop()
		_ = p.guard.savedWork(p.active).Cancel(ctx, p.saved) // else it is given up in time
	}
	p.saved = 0
}

func resultKey(call Call, decisionID string) string {
	return call.Session + "\x00" + cmp.Or(call.HostID, decisionID)
}

// noteChanges returns what a call that has ended changed, fit for the audit log. It never fails the
// result: what it can't note, the next scan does.
func (g *Guard) noteChanges(ctx context.Context, active *activePolicy, call Call, decisionID string) []string {
	if !g.savesFirst(active) {
		return nil
	}
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), timeToSave(ctx))
	defer stop()
	history := g.savedWork(active)
	changes, _ := history.Finish(ctx, resultKey(call, decisionID))
	phrases := history.Summary(changes, mostListed)
	for i, phrase := range phrases {
		phrases[i], _ = active.Redactor().Text(strings.ToValidUTF8(phrase, "\ufffd"), active.Policy().Redact.Audit)
	}
	return phrases
}

// endTurn stops putting changes down to the session's calls that gave no result.
func (g *Guard) endTurn(ctx context.Context, active *activePolicy, caller Caller) {
	if g.savesFirst(active) {
		ctx, stop := context.WithTimeout(ctx, timeToSave(ctx))
		defer stop()
		_ = g.savedWork(active).EndTurn(ctx, caller.Session) // else they are given up in time
	}
}

// reachOf returns what operations may change. A path outside the workspace counts if a person decides.
func reachOf(history undo.History, ops []Operation, asked bool) (reach undo.Reach) {
	unseen := !operation.Complete(ops) || operation.Any(ops, operation.WriteUnknown)
	for _, op := range ops {
		changesFile := op.Verb == operation.FileWrite || op.Verb == operation.FileDelete
		switch {
		case op.Target == "":
			unseen = unseen || changesFile || op.Verb == operation.ShellExecute
		case !changesFile || !history.Holds(op.Target) && !asked:
		case op.Verb == operation.FileWrite && history.Holds(op.Target) && isFolder(op.Target):
			reach.Folders = append(reach.Folders, op.Target) // it writes somewhere in there
		default:
			reach.Targets = append(reach.Targets, op.Target)
		}
	}
	if unseen {
		reach.Folders = history.Project()
	}
	return reach
}

func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// lastingEffects names what operations do beyond files.
func lastingEffects(ops []Operation) (effects []string) {
	for _, op := range ops {
		switch op.Verb {
		case operation.GitPush:
			effects = append(effects, "a push")
		case operation.DatabaseWrite:
			effects = append(effects, "a write to a database, unless that is a file in the project")
		case operation.APIPost, operation.APIPut, operation.APIDelete:
			effects = append(effects, "a request that changes something on a server")
		case operation.Destroy:
			effects = append(effects, "what was destroyed, stopped or published outside the project")
		}
	}
	slices.Sort(effects)
	return slices.Compact(effects)
}

// describe returns the call's command, or else its tool and files.
func (p *pendingCall) describe(history undo.History, reach undo.Reach) string {
	text := p.call.Tool
	for _, path := range reach.Targets {
		text += " " + history.Relative(path)
	}
	command := gjson.GetBytes(p.call.Arguments, "command")
	if command.Type == gjson.String && operation.Any(p.judgement.Operations, operation.ShellExecute) {
		text = command.Str
	}
	text, _ = p.active.Redactor().Text(text, p.active.Policy().Redact.Approvers)
	return fmt.Sprintf("%.500s", text)
}

// describeGaps names a few of the chosen files for each cause.
func describeGaps(history undo.History, gaps []undo.Gap, chosen func(undo.Gap) bool) string {
	const mostNamed = 5
	names := map[undo.Omission][]string{}
	for _, gap := range gaps {
		if chosen(gap) {
			names[gap.Why] = append(names[gap.Why], history.Relative(gap.Path))
		}
	}
	var sentences []string
	for _, why := range slices.Sorted(maps.Keys(names)) {
		list := names[why]
		if len(list) > mostNamed {
			list = append(list[:mostNamed], fmt.Sprintf("and %d more", len(list)-mostNamed))
		}
		sentences = append(sentences, fmt.Sprintf("Not saved, because %s: %s.", why, strings.Join(list, ", ")))
	}
	return strings.Join(sentences, " ")
}
