package policy

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/content/redact"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/state/audit"
)

// A Recorded call is judged by its audit record, since the files and the conversation that it met are gone.
type Recorded struct {
	Operations []operation.Operation
	Basis      audit.Basis
	// Lenient says how a question that the record can't answer is answered: in the call's favour, or against it.
	// Where both ways give one verdict, the question doesn't matter.
	Lenient bool
	// Doubt is set to the first such question.
	Doubt string
}

// Suppose notes a question that the record can't answer, and reports whether to answer in the call's favour.
func (r *Recorded) Suppose(doubt string) bool {
	r.Doubt = cmp.Or(r.Doubt, doubt)
	return r.Lenient
}

// Declared is the tool as the call was read by it.
func (r *Recorded) Declared() *Tool {
	tool := &Tool{Level: Level(r.Basis.Level), Arguments: Kinds{}}
	for field, kind := range r.Basis.Kinds {
		tool.Arguments[analyze.Field(field+"?")] = analyze.Kind(kind)
	}
	if r.Basis.Does != nil {
		tool.Does = Verbs{}
	}
	for _, verb := range r.Basis.Does {
		tool.Does = append(tool.Does, Verb(verb))
	}
	return tool
}

const maxFacts = 100

// Know keeps a fact about the call's surroundings for its record.
func (j *Judgement) Know(fact string, holds bool) {
	if j.Facts == nil {
		j.Facts = map[string]bool{}
	}
	if len(j.Facts) < maxFacts {
		j.Facts[fact] = j.Facts[fact] || holds
	}
}

// Basis returns what a call's record needs for another policy to judge it.
func (j *Judge) Basis(tool string, judgement *Judgement) *audit.Basis {
	listed, _ := j.policy.Tool(tool, nil)
	basis := &audit.Basis{
		Would: judgement.Would, Workspace: j.files.Workspace, Facts: judgement.Facts, Level: string(judgement.declared),
		Kinds:     judgement.Applied.kindsIn(judgement.Arguments),
		Described: listed.describes(), Unread: judgement.unread, Lists: j.listsDigest(judgement.Operations),
	}
	if judgement.Applied.Does != nil {
		basis.Does = append([]string{}, words(judgement.Applied.Does)...)
	}
	if judgement.Rule != RuleAllowed {
		basis.Verdict, basis.Rule = judgement.Verdict, judgement.Rule
	}
	if j.policy.shared {
		basis.Home = j.files.Resolver.Home
	}
	if judgement.Facts != nil {
		basis.Everyday = j.everydayDigest()
	}
	return basis
}

func (t Tool) describes() bool { return t.Does != nil || len(t.Arguments) > 0 }

// kindsIn returns the kinds of those arguments that a call has.
func (t Tool) kindsIn(arguments analyze.Arguments) map[string]string {
	kinds := map[string]string{}
	for field, kind := range t.Arguments {
		if texts, _ := field.Values(arguments); len(texts) > 0 && kind != analyze.Text {
			kinds[strings.TrimSuffix(string(field), "?")] = string(kind)
		}
	}
	return kinds
}

func digestOf(settings ...any) uint32 { return crc32.ChecksumIEEE(fmt.Append(nil, settings...)) }

// everydayDigest stands for the settings by which work counts as everyday. It is 0 where none does.
func (j *Judge) everydayDigest() uint32 {
	files := j.policy.Files
	if j.policy.Ordinary == (Ordinary{}) && !files.Temp && len(files.Disposable) == 0 {
		return 0
	}
	return digestOf(j.policy.Ordinary, files.Temp, files.Disposable, j.policy.Undo.Enabled)
}

// listsDigest stands for the lists that look at more of a command or a query than its operations show.
func (j *Judge) listsDigest(ops []operation.Operation) (digest uint32) {
	if len(j.policy.Files.Deny) > 0 && operation.Any(ops, operation.ShellExecute) {
		digest = digestOf(j.policy.Files.Deny)
	}
	if operation.AnyIn(ops, "database") {
		digest = digestOf(digest, j.policy.Tables)
	}
	return digest
}

// everyday reports whether op passes as everyday work. That depends on the files and the session,
// so the answer is kept for the record.
func (j *Judge) everyday(c *judging, op operation.Operation, passes func() bool) bool {
	if c.Recorded == nil {
		passed := passes()
		c.Know(op.String(), passed)
		return passed
	}
	settings := j.everydayDigest()
	if passed, known := c.Recorded.Basis.Facts[op.String()]; settings == 0 || known && settings == c.Recorded.Basis.Everyday {
		return passed && settings != 0
	}
	return c.Recorded.Suppose("the record doesn't say whether the call would pass as everyday work")
}

// recall is [Judge.parse] for a recorded call. Its operations stand, unless the policy reads the call in another way.
func (j *Judge) recall(c *judging) (err error) {
	basis := c.Recorded.Basis
	listed, _ := j.policy.Tool(c.Tool, nil)
	if c.Arguments, err = analyze.Decode(c.JSON); err != nil {
		c.doubt("the record doesn't hold the arguments whole")
	}
	redacted := redact.HasMarker(string(c.JSON))
	_, unfit := listed.values(c.Arguments)
	switch {
	case basis.Described && !listed.describes(), basis.Rule == RuleSchema && listed.Schema == nil, unfit != nil:
		c.doubt("the record doesn't hold the tool's own declaration")
	case listed.Schema != nil && redacted:
		c.doubt(doubtRedacted)
	case listed.Schema != nil:
		c.refuse(listed.Schema.validate(c.Arguments))
	}
	readAlike := maps.Equal(c.Applied.kindsIn(c.Arguments), basis.Kinds) && slices.Equal(words(c.Applied.Does), basis.Does)
	if readAlike && !basis.Unread && j.listsDigest(c.Recorded.Operations) == basis.Lists && !j.needsSQL(c.Role, c.Recorded.Operations) {
		c.Operations = slices.Clone(c.Recorded.Operations)
	} else if err := j.reread(c, readAlike); err != nil {
		return err
	}
	derived := func(op operation.Operation) bool {
		return op.Verb == operation.UnknownHost || op.Verb == operation.DeleteProduction
	}
	c.Operations = slices.DeleteFunc(c.Operations, derived)
	if slices.ContainsFunc(c.Operations, j.hasRedactedTarget) {
		c.doubt(doubtRedacted)
		c.Operations = slices.DeleteFunc(c.Operations, j.hasRedactedTarget)
	}
	j.deriveOperations(c)
	return nil
}

const (
	doubtRedacted   = "a value that the policy looks at is redacted in the record"
	doubtAttributes = "the record doesn't hold the user's attributes"
)

// needsSQL reports a query of which the table lists may look at more than the tables' names.
func (j *Judge) needsSQL(role string, ops []operation.Operation) bool {
	return (digestOf(j.policy.Tables) != digestOf(Tables{}) || j.policy.PartsFor(role).Any()) &&
		operation.AnyIn(ops, "database")
}

// reread analyses the recorded arguments. If the call is read as it was, what it did then still counts.
func (j *Judge) reread(c *judging, readAlike bool) error {
	err := j.analyse(c)
	if slices.ContainsFunc(c.values, func(value analyze.Value) bool { return redact.HasMarker(value.Text) }) {
		c.doubt(doubtRedacted)
		c.Operations, err = nil, nil
	}
	if !readAlike {
		return err
	}
	// The denied files that a command reaches are looked up on the disk, which may have changed.
	foundToday := func(op operation.Operation) bool {
		return j.files.Denied(op.Target) && !slices.ContainsFunc(c.Recorded.Operations, func(then operation.Operation) bool {
			return then.Target == op.Target
		})
	}
	if slices.ContainsFunc(c.Operations, foundToday) && c.Recorded.Suppose("the command reaches denied files today, and may have then") {
		c.Operations = slices.DeleteFunc(c.Operations, foundToday)
	}
	c.Operations = slices.DeleteFunc(c.Operations, func(op operation.Operation) bool {
		return !op.Verb.In("database") && !j.files.Denied(op.Target)
	})
	for _, then := range c.Recorded.Operations {
		if !slices.ContainsFunc(c.Operations, func(op operation.Operation) bool { return op.String() == then.String() }) {
			c.Operations = append(c.Operations, then)
		}
	}
	return err
}

// hasRedactedTarget reports an operation that can't be held against the policy. Only rules look at a whole URL.
func (j *Judge) hasRedactedTarget(op operation.Operation) bool {
	named := func(rule Rule) bool { return operation.Verb(rule.Operation) == op.Verb && rule.Target != "" }
	return redact.HasMarker(op.Target) && (!op.Verb.In("api") || slices.ContainsFunc(j.policy.Rules, named))
}

// doubt stands for an objection that the policy may or may not have had.
func (c *judging) doubt(doubt string) {
	if !c.Recorded.Suppose(doubt) {
		c.object(Deny, "unknown", "Unknown: %s.", doubt)
	}
}

var (
	readsID        = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\buser\.id\b`) })
	readsAttribute = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\buser\b`) })
	readsAllArgs   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\bargs\b($|[^.?])`) })
)

// unknownTo returns what a condition may read that a recorded call's record doesn't hold, or "".
func (c *judging) unknownTo(condition string) string {
	if c.Recorded == nil {
		return ""
	}
	if c.User != nil && readsAttribute().MatchString(readsID().ReplaceAllString(condition, "")) {
		return doubtAttributes
	}
	if strings.Contains(condition, "now(") {
		return "a condition reads the time"
	}
	for key, value := range c.Arguments {
		if anyString(analyze.Arguments{key: value}, redact.HasMarker) && (strings.Contains(condition, key) || readsAllArgs().MatchString(condition)) {
			return doubtRedacted
		}
	}
	return ""
}

// unknownOfRows returns what a recorded call's record lacks to show whose rows it used, or "".
func (c *judging) unknownOfRows(tables TableParts) string {
	if c.Recorded == nil || c.User == nil {
		return ""
	}
	if redact.HasMarker(string(c.JSON)) {
		return doubtRedacted
	}
	for _, op := range c.Operations {
		for _, attribute := range tables.Of(TableName(op.Target)) {
			if attribute != userID {
				return doubtAttributes
			}
		}
	}
	return ""
}
