package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/analyze/gitindex"
	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/analyze/secretfiles"
	"github.com/trilock-project/trilock/internal/analyze/sql"
	"github.com/trilock-project/trilock/internal/analyze/urls"
	"github.com/trilock-project/trilock/internal/content/redact"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/quota"
)

// Rules that the judge decides under. A built-in protection goes by its verb, and a policy's own
// rule by its name.
const (
	RuleAllowed      = "allowed"
	RuleToolLevel    = "tool-level"
	RuleUnlistedTool = "unlisted-tool"
	RuleUnknownRole  = "unknown-role"
	RuleRole         = "role-permission"
	RuleRoleConfirm  = "role-confirm"
	RuleSchema       = "argument-schema"
	RuleFilesDeny    = "files-deny"
	RuleFilesOutside = "files-outside"
	RuleTables       = "tables"
	RuleGuard        = "guard-protection"
	RuleError        = "guard-error"
)

// A Judge applies a policy in a place. It is safe for concurrent use.
type Judge struct {
	policy   *Policy
	files    FileAccess
	hosts    urls.AllowList
	redactor *redact.Redactor
	secrets  *secretfiles.Values
	rules    []boundRule
	index    ruleIndex
	// untrusted judges by a project's file that may only tighten. It may be nil.
	untrusted *Judge
	// teams are in the order of the policy's.
	teams []*Judge
	// observes says that the policy or one of its rules does.
	observes bool
}

// NewJudge resolves the policy's paths in place.
func NewJudge(policy *Policy, place Place) (*Judge, error) {
	j := &Judge{policy: policy, rules: make([]boundRule, len(policy.Rules)), index: indexRules(policy.Rules)}
	j.observes = policy.Observes() || policy.ObservingRules() != nil
	if policy.Ordinary.Worktrees && place.Workspace != "" {
		// A repository of dotfiles has the home folder as a worktree.
		holdsHome := func(folder string) bool { return paths.Within(place.Resolver.Home, folder) }
		place.Worktrees = slices.DeleteFunc(gitindex.Counterparts(place.Workspace), holdsHome)
	}
	if len(policy.Production) > 0 {
		place.Resolver.IsProduction = policy.namesProduction
	}
	errs := make([]error, 3+len(j.rules))
	j.secrets = place.Secrets
	j.files, errs[0] = newFileAccess(policy.Files, place)
	j.hosts, errs[1] = policy.Network.Hosts()
	j.redactor, errs[2] = redact.New(policy.Redact.Config)
	for i := range j.rules {
		j.rules[i], errs[3+i] = policy.Rules[i].bind(place)
	}
	if policy.untrusted != nil {
		var err error
		j.untrusted, err = NewJudge(policy.untrusted, place)
		errs = append(errs, err)
	}
	for _, team := range policy.Teams {
		judge, err := NewJudge(team.applied, place)
		j.teams, errs = append(j.teams, judge), append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, fmt.Errorf("apply %s: %w", policy.Source(), err)
	}
	return j, nil
}

// Policy returns what j judges by.
func (j *Judge) Policy() *Policy { return j.policy }

// Files returns the policy's `files` section, resolved.
func (j *Judge) Files() *FileAccess { return &j.files }

// Redactor returns a redactor with the policy's patterns and exceptions.
func (j *Judge) Redactor() *redact.Redactor { return j.redactor }

// ResultRedactor is [Judge.Redactor] that also knows the values in the workspace's secret files.
func (j *Judge) ResultRedactor() *redact.Redactor {
	secrets, _ := j.secrets.Current()
	return j.redactor.With(secrets)
}

// A Request is a call as the judge sees it.
type Request struct {
	Tool, Agent, Role string
	// User is nil for a call that is made for nobody in particular.
	User *operation.User
	// Dir is where the call's relative paths start. Empty is the place's own folder.
	Dir string
	// JSON holds the arguments.
	JSON []byte
	// Declared is what the way in knows of the tool. It may be nil.
	Declared *Tool
	// Implied are values that the way in has found in the arguments, such as the files of a patch.
	Implied []analyze.Value
	// Session may be nil.
	Session Session
	// Undo says that the workspace will be saved before the call runs.
	Undo bool
	// IsCode says that the guard itself will run the call's code, in a throw-away sandbox.
	IsCode bool
	// Recorded is set for a call from the audit log.
	Recorded *Recorded
}

// A Judgement is a verdict with its grounds.
type Judgement struct {
	Verdict      Verdict
	Rule, Reason string
	// Would is a stricter verdict that is only observed. If the call is allowed, Rule, Reason and Fix are that one's.
	Would Verdict
	// Fix is nil where the call is allowed, or no change to the policy allows it.
	Fix        *Fix
	Operations []operation.Operation
	Arguments  analyze.Arguments
	// Applied is the tool's declaration as the call was judged by it.
	Applied Tool
	// Scope is what a standing grant for the call would cover. It is nil where none may be given.
	Scope *Scope
	// Approvers are the groups that whoever approves the call must be in.
	Approvers approval.Groups
	// Tallies are what the call adds to the policy's limits.
	Tallies []quota.Tally
	// Lessons are what a yes to the call also covers for the rest of its session.
	Lessons []string
	// Links are the call's URLs, where fetching them is all that it does beyond this machine.
	Links []string
	// OwnRows says that the call only uses tables that are kept to the rows with its user's id.
	OwnRows bool
	// NeedsUndo says that a protection has let the call pass because it can be taken back.
	NeedsUndo bool
	// Losses are what its git commands discard.
	Losses []operation.Loss
	// Facts and Basis are for the call's record. The engine sets Basis.
	Facts map[string]bool
	Basis *audit.Basis

	// observes says that the whole policy does, and unread that the call couldn't be parsed.
	observes, unread bool
	// declared is the level that the tool gave itself.
	declared Level
}

// Overrule puts a verdict that rests on more than the call, such as its data flow, in place of
// the policy's. No standing grant covers it.
func (j *Judgement) Overrule(verdict Verdict, rule, reason string, fix *Fix) {
	if j.Verdict == verdict {
		reason += " " + j.Reason
	}
	if j.Verdict != Allow {
		fix = fix.Merge(j.Fix)
	}
	j.Verdict, j.Rule, j.Reason, j.Fix, j.Scope = verdict, rule, reason, fix, nil
	if !j.Would.Beats(verdict) {
		j.Would = ""
	}
}

// judging is a judgement in the making.
type judging struct {
	Request
	Judgement
	role    Role
	values  []analyze.Value
	reasons []string
	fix     Fix
	indexes gitindex.Snapshot
	rows    *sql.Check // nil where no rows or columns are protected
	facts   any        // boxed once for all conditions
	// exactOnly keeps a standing grant to these very arguments, and neverAlways rules one out.
	exactOnly, neverAlways bool
	unfixable              bool
	// surveyed says that undoable has been worked out.
	surveyed, undoable bool
	// browsed are the unlisted hosts that the call only fetches ordinary pages from.
	browsed []string
	// enforcesAll takes no notice of observe mode. Else held, unless it is nil, has the only rules that may object.
	enforcesAll bool
	held        []string
}

const maxReasons = 4

// object raises the verdict to ask or deny. The first objection of the highest verdict names the rule.
func (c *judging) object(verdict Verdict, rule, format string, args ...any) {
	if c.Verdict.Beats(verdict) || c.held != nil && !slices.Contains(c.held, rule) {
		return
	}
	if c.Verdict != verdict {
		c.Verdict, c.Rule, c.reasons = verdict, rule, nil
	}
	if len(c.reasons) < maxReasons {
		if reason := fmt.Sprintf(format, args...); !slices.Contains(c.reasons, reason) {
			c.reasons = append(c.reasons, reason)
		}
	}
}

// refuse denies the call for a cause that no change to the policy should remove, unless err is nil.
func (c *judging) refuse(err error) {
	if err == nil {
		return
	}
	rule := RuleError
	if refusal, ok := errors.AsType[*operation.Refusal](err); ok {
		rule = refusal.Rule
	}
	c.object(Deny, rule, "The call is refused: %v.", err)
	c.unfixable = true
}

// judge is [Judge.Judge] as it is enforced, or as it would be if nothing only observed.
func (j *Judge) judge(request Request, enforcesAll bool) Judgement {
	c := judging{Request: request, enforcesAll: enforcesAll}
	if !enforcesAll && !c.IsCode { // the guard itself runs no code that the policy would stop
		c.held = j.policy.heldRules()
	}
	j.takeRole(&c)
	var listed bool
	c.Applied, listed = j.policy.Tool(c.Tool, c.Declared)
	if c.IsCode { // whatever the policy's `tools` say that it does
		c.Applied.Does, c.Applied.Arguments = Verbs{Verb(operation.CodeRun)}, nil
	}
	var err error
	if c.Recorded == nil {
		err = j.parse(&c)
	} else {
		err = j.recall(&c)
	}
	c.refuse(err)
	if c.unread = err != nil; c.Verdict != Deny {
		j.judgeOperations(&c)
		j.applyRules(&c)
		j.applyLimits(&c)
		j.judgeLevels(&c, listed)
		if j.policy.Ordinary.Browsing {
			c.Links = c.onlyLinks()
		}
	}
	judgement := j.withTeam(c.Agent, c.conclude(), func(team *Judge) Judgement { return team.judge(request, enforcesAll) })
	if j.policy.own != nil {
		return j.withProject(judgement, request, enforcesAll)
	}
	return judgement
}

// begin starts a judgement that a policy enforces even if it observes.
func (j *Judge) begin(request Request) judging {
	c := judging{Request: request}
	j.takeRole(&c)
	return c
}

func (j *Judge) takeRole(c *judging) {
	c.Verdict, c.Rule = Allow, RuleAllowed
	c.Role = cmp.Or(c.Role, j.policy.Role)
	var known bool
	if c.role, known = j.policy.Roles[c.Role]; !known {
		c.refuse(operation.Refuse(RuleUnknownRole, "the policy has no role %q", c.Role))
	}
}

func (c *judging) conclude() Judgement {
	c.dropDetails()
	if c.Verdict != Ask {
		c.Lessons = nil
	}
	if c.Verdict == Allow {
		c.Reason = "The policy allows the call."
		return c.Judgement
	}
	c.Reason = strings.Join(c.reasons, " ")
	if len(c.Lessons) > 0 {
		c.Reason += " For the rest of this session, a yes also covers " + strings.Join(c.Lessons, " and ") + "."
	}
	if !c.unfixable && !c.fix.tooLarge() {
		c.Fix = new(c.fix)
	}
	if c.Verdict == Ask && !c.neverAlways {
		c.Scope = c.scope()
	}
	return c.Judgement
}

// dropDetails leaves the operations as people and the log see them.
func (c *judging) dropDetails() {
	if !slices.ContainsFunc(c.Operations, func(op operation.Operation) bool { return op != op.WithoutDetails() }) {
		return
	}
	for i, op := range c.Operations {
		if op.Loses.Of != 0 {
			c.Losses = append(c.Losses, op.Loses)
		}
		c.Operations[i] = op.WithoutDetails()
	}
	c.Operations = slices.DeleteFunc(operation.Distinct(c.Operations), func(op operation.Operation) bool {
		return op.Verb == operation.UnknownHost && slices.Contains(c.browsed, op.Target)
	})
}

// parse turns the call into operations. After a fault it reads on, for a policy that only observes it.
func (j *Judge) parse(c *judging) (err error) {
	if c.Tool == "" {
		return operation.Refuse(operation.RuleInvalid, "it names no tool")
	}
	if c.Arguments, err = analyze.Decode(c.JSON); err != nil {
		c.held = nil // a tool might read anything from it
		return err
	}
	err = cmp.Or(c.Applied.Schema.validate(c.Arguments), j.analyse(c))
	j.deriveOperations(c)
	c.Operations = append(c.Operations, j.inContent(c)...)
	return cmp.Or(err, j.refuseMarkers(c))
}

// analyse finds the operations that the call's arguments and its tool's declaration show.
func (j *Judge) analyse(c *judging) (err error) {
	var badValue, badFolder error
	c.values, badValue = c.Applied.values(c.Arguments)
	if c.values = append(c.values, c.Implied...); len(c.values) > 0 {
		resolver := j.files.Resolver
		if c.Dir != "" && c.Dir != resolver.Dir {
			resolver.Dir, badFolder = resolver.Resolve(c.Dir)
		}
		j.prepareRows(c)
		c.Operations, err = analyze.Operations(c.values, resolver)
	}
	for _, verb := range c.Applied.Does {
		c.Operations = append(c.Operations, operation.Operation{Verb: operation.Verb(verb)})
	}
	return cmp.Or(badValue, badFolder, err)
}

// deriveOperations adds the protections that follow from the policy's own lists.
func (j *Judge) deriveOperations(c *judging) {
	c.Operations = append(c.Operations, j.files.inProduction(c.Operations)...)
	c.Operations = append(c.Operations, j.unlistedHosts(c, c.Operations)...)
}

// judgeLevels comes last, so that a more telling objection names the rule.
func (j *Judge) judgeLevels(c *judging, listed bool) {
	if len(c.Approvers) == 0 {
		c.Approvers = c.Approvers.With(c.Applied.Approvers)
	}
	c.judgeRoleTools()
	if c.role.Confirm {
		c.object(Ask, RuleRoleConfirm, "Every call of the role %s needs a person's approval.", c.Role)
		c.fix.change(Change{Set: "false"}, "roles", c.Role, "confirm")
		c.neverAlways = true
	}
	if c.Applied.Level == Auto {
		return
	}
	verdict, outcome := Deny, "is denied"
	if c.Applied.Level == Confirm {
		verdict, outcome = Ask, "needs a person's approval"
	}
	if listed || c.Declared != nil && c.Declared.Level == c.Applied.Level {
		c.object(verdict, RuleToolLevel, "The tool %s %s.", c.Tool, outcome)
	} else {
		c.object(verdict, RuleUnlistedTool, "The policy doesn't list the tool %s, so it %s.", c.Tool, outcome)
	}
	c.fix.change(Change{Set: string(Auto)}, "tools", c.Tool, "level")
}
