package engine

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/trilock-project/trilock/internal/content/document"
	"github.com/trilock-project/trilock/internal/content/flow"
	"github.com/trilock-project/trilock/internal/content/injection"
	"github.com/trilock-project/trilock/internal/content/redact"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/audit"
)

// A Part is one piece of a result: text, JSON or media.
type Part = document.Part

// Text returns a result that is one text.
func Text(text string) []Part { return []Part{{Text: text}} }

// A Result is what a call returned.
type Result struct {
	// Call needs its Tool and Caller. With its HostID, or with ID, the audit log records how it ended.
	Call
	Parts []Part
	// ID and Operations are the decision's. Where the operations are nil, they are read from the call again.
	ID         string
	Operations []Operation
	Failed     bool
	Duration   time.Duration
	// PieceOf is the id of the call, where its ending is recorded apart from this piece of its result.
	PieceOf string

	// Editing says that the agent edits the files that it reads. The coding preset says so too.
	Editing bool
	// BuiltIn says that the tool is such an agent's own, and brings in nothing but what its operations show.
	BuiltIn bool
	// KeepShape is for a client that parses the parts: one is wrapped only if it has to be cut.
	KeepShape bool
	// Incidental text, such as a log line, counts for data flow only when it is suspicious.
	Incidental bool
}

// Inspect takes in a tool's result: it redacts and scans it, remembers it for data flow, and
// records how the call ended. On an error the result must not reach the model.
func (g *Guard) Inspect(ctx context.Context, result Result) (inspection Inspection, err error) {
	defer failOnPanic(&err)
	active := g.refreshed(ctx)
	changes := g.noteChanges(ctx, active, result.Call, result.ID)
	if g.transcript != nil {
		inspection, err = g.inspectOnce(ctx, active, result)
	} else {
		inspection, err = g.inspect(ctx, active, result)
	}
	details := ""
	if active.Policy().Observes() {
		details, inspection = inspection.unenforced(), Inspection{Parts: result.Parts, Scan: Scan{Findings: []injection.Finding{}}}
	}
	if err == nil {
		err = g.recordEnding(ctx, active, result, changes, details)
	}
	if err != nil {
		return Inspection{}, err
	}
	g.learnFromResult(ctx, active, result)
	return inspection, nil
}

func (g *Guard) inspect(ctx context.Context, active *activePolicy, result Result) (Inspection, error) {
	p := active.Policy()
	redactor := active.ResultRedactor()
	hidden := p.Redact.Results
	if p.Hiding().StandIns && !result.Editing {
		hidden &^= redact.Personal
	}
	retold := g.retoldError(active, result)
	if retold != nil {
		result.Parts = retold
	}
	reading := document.Read(result.Parts, func(text string) []redact.Finding { return redactor.Find(text, hidden) })
	inspection := Inspection{
		Parts: reading.Parts, Redactions: reading.Counts, Scan: Scan{Findings: []injection.Finding{}},
		source: strings.Clone(result.Tool), limit: p.Injection.OutsideLimit, keepShape: result.KeepShape,
	}
	if retold != nil {
		inspection.Redactions = redact.Counts{kindQueryError: 1}
	}
	if err := g.takePersonalData(ctx, active, result, inspection.Parts); err != nil {
		return inspection, err
	}
	if tool, _ := p.Tool(result.Tool, g.declaration(result.Call)); tool.Trusted {
		return inspection, nil
	}
	inspection.Outside = !g.mayBeEdited(active, result)
	for _, text := range reading.Texts {
		scan, err := g.takeOutsideText(ctx, active, result, text)
		if err != nil {
			return inspection, err
		}
		if scan.Score >= inspection.Scan.Score {
			inspection.Scan = scan
		}
	}
	return inspection, nil
}

// takeOutsideText scans a text and remembers it for data flow.
func (g *Guard) takeOutsideText(ctx context.Context, active *activePolicy, result Result, text string) (Scan, error) {
	scan, err := g.scan(ctx, active, text, injection.Tool)
	if err != nil || result.Incidental && !scan.Suspicious {
		return scan, err
	}
	if scan.Injection && g.mayBeEdited(active, result) && g.readsInstructions(active, result) {
		scan = withoutModelsWord(scan)
	}
	err = g.note(ctx, result.Caller, fromOutside, func(key []byte) flow.Note {
		return flow.FromOutside(key, result.Tool, result.Arguments, text, scan)
	})
	if err != nil {
		return scan, err
	}
	return scan, g.report(ctx, result, text, scan, audit.ActionWarn)
}

// mayBeEdited reports a result that may be a local file which the agent goes on to edit. It must
// keep its wording, since an edit has to match the file.
func (g *Guard) mayBeEdited(active *activePolicy, result Result) bool {
	if !result.Editing && active.Policy().Extends != policy.Coding {
		return false
	}
	ops := g.operationsOf(active, result)
	if len(ops) == 0 {
		return result.BuiltIn
	}
	usesFiles := operation.AnyIn(ops, "file") || operation.Any(ops, operation.ShellExecute)
	return usesFiles && !operation.Any(ops, operation.NetworkOutbound)
}

func (g *Guard) operationsOf(active *activePolicy, result Result) []Operation {
	if result.Operations == nil && result.Arguments != nil {
		return active.Judge.Judge(g.request(active, result.Call)).Operations
	}
	return result.Operations
}

func (g *Guard) recordEnding(ctx context.Context, active *activePolicy, result Result, changes []string, details string) error {
	if result.ID == "" && result.HostID == "" {
		return nil
	}
	ledger, err := g.ledger()
	if err != nil {
		return err
	}
	ending := state.Result{
		Actor: active.actor(result.Caller), CallID: result.ID, HostID: result.HostID,
		Tool: result.Tool, Duration: result.Duration, Status: state.StatusOK, Changes: changes, Details: details,
	}
	if result.Failed {
		ending.Status = state.StatusError
	}
	err = ledger.Finish(ctx, ending)
	if result.ID == "" && errors.Is(err, state.ErrNotFound) {
		return nil // a host may report a call that began before the hook was installed
	}
	return err
}

// failOnPanic must be deferred directly.
func failOnPanic(err *error) {
	if cause := recover(); cause != nil {
		*err = &Refusal{failure(cause)}
	}
}
