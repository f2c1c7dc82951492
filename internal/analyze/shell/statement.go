package shell

import (
	"net"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/trilock-project/trilock/internal/analyze/shell/process"
	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// statements runs a list. Like statement and command, it leaves the state after success in
// in.State and returns the state after failure.
func (in *interpreter) statements(list []*syntax.Stmt) process.State {
	failed := in.State
	for _, stmt := range list {
		in.Cover(failed)
		failed = in.statement(stmt)
	}
	return failed
}

func (in *interpreter) statement(stmt *syntax.Stmt) process.State {
	in.Descend()
	defer in.Ascend()
	if in.Trial != nil && in.Dead {
		return in.State
	}
	before, stdin, stdout := in.State, in.Stdin, in.Stdout
	var args []value.Value
	simple, isSimple := stmt.Cmd.(*syntax.CallExpr)
	if isSimple {
		args = in.words(simple.Args...) // a shell expands these before it redirects
		in.wildProgram(simple.Args)
	}
	mayFail := false
	for _, redirect := range stmt.Redirs {
		mayFail = in.redirect(redirect) || mayFail
	}
	var failed process.State
	if isSimple {
		failed = in.simple(simple.Assigns, args)
	} else {
		failed = in.command(stmt.Cmd)
	}
	if stmt.Cmd == nil && in.Stdin.File {
		in.Print(in.Content()) // $(<file)
	}
	in.Stdin, in.Stdout = stdin, stdout
	if mayFail {
		failed = in.Join(failed, before)
	}
	switch {
	case stmt.Background:
		in.State, failed = before, before
	case stmt.Negated:
		in.State, failed = failed, in.State
	}
	if _, isChain := stmt.Cmd.(*syntax.BinaryCmd); !isChain {
		if g := in.guessAt(stmt); g.sure {
			in.Dead, failed.Dead = g.fails, g.passes
		}
	}
	return failed
}

// wildProgram reports a program named by a pattern, since the locale decides which match comes first.
func (in *interpreter) wildProgram(words []*syntax.Word) {
	if len(words) == 0 {
		return
	}
	last, ok := words[0].Parts[len(words[0].Parts)-1].(*syntax.Lit)
	if ok && process.IsPattern(path.Base(last.Value)) {
		in.RunUnknown(value.Of(last.Value))
	}
}

// redirect applies one redirection, and reports whether it may fail and so skip the command.
func (in *interpreter) redirect(r *syntax.Redirect) (mayFail bool) {
	if r.N != nil && r.N.Value != "0" {
		defer func(stdin process.Input) { in.Stdin = stdin }(in.Stdin) // it feeds another descriptor
	}
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		in.Pipe(in.heredoc(r))
		return false
	case syntax.WordHdoc:
		in.Pipe(value.Join("", in.text(r.Word), value.Of("\n")))
		return false
	}
	for _, name := range in.words(r.Word) {
		switch {
		case r.Op == syntax.DplIn:
			in.Pipe(value.Output(0))
			continue
		case r.Op == syntax.DplOut && strings.Trim(name.Text, "0123456789-") == "":
			in.VaryOutput()
			continue
		case wordlist.HasPrefixOf("/dev/tcp/ /dev/udp/", name.Text):
			host, port, _ := strings.Cut(name.Text[len("/dev/tcp/"):], "/")
			in.Connect(name.With(net.JoinHostPort(host, port)), "")
			in.Pipe(value.Output(value.Downloaded))
		case r.Op == syntax.RdrIn || r.Op == syntax.RdrInOut:
			in.Read(name)
			in.Stdin = process.Input{Value: name, Redirected: true, File: true}
			if r.Op == syntax.RdrInOut {
				in.Write(name)
			}
		default:
			in.Write(name)
			if r.N == nil || r.N.Value == "1" {
				in.VaryOutput()
				in.Stdout = in.Open(name, r.Op == syntax.AppOut || r.Op == syntax.AppAll)
			}
		}
		mayFail = mayFail || name.Text != "/dev/null"
	}
	return mayFail
}

func (in *interpreter) command(command syntax.Command) process.State {
	switch c := command.(type) {
	case nil:
	case *syntax.BinaryCmd:
		return in.chain(c)
	case *syntax.Block:
		return in.statements(c.Stmts)
	case *syntax.Subshell:
		in.Subshell(func() { in.statements(c.Stmts) })
	case *syntax.IfClause:
		in.branches(c)
	case *syntax.CaseClause:
		in.cases(c)
	case *syntax.WhileClause:
		in.Repeat(func() {
			in.Cover(in.statements(c.Cond))
			in.Jumps = append(in.Jumps, in.State)
			in.Cover(in.statements(c.Do))
		})
	case *syntax.ForClause:
		in.loop(c)
	case *syntax.FuncDecl:
		if c.Name != nil {
			in.define(c.Name.Value, c.Body, false)
		}
	case *syntax.DeclClause:
		in.declare(c)
	case *syntax.TimeClause:
		if c.Stmt != nil {
			return in.statement(c.Stmt)
		}
	case *syntax.CoprocClause:
		in.Pipe(value.Output(0))
		in.Subshell(func() { in.statement(c.Stmt) })
	case *syntax.ArithmCmd, *syntax.LetClause, *syntax.TestClause:
		in.expression(c)
	default:
		in.Add(operation.RunUnparsed, "")
	}
	return in.State
}

// chain runs commands joined by &&, || and pipes. The tree leans left, and is walked without
// recursion so that a long chain doesn't count as a deep one.
func (in *interpreter) chain(last *syntax.BinaryCmd) process.State {
	isPipe := func(c *syntax.BinaryCmd) bool { return c.Op == syntax.Pipe || c.Op == syntax.PipeAll }
	links := append(make([]*syntax.BinaryCmd, 0, 8), last)
	first := last.X
	for {
		inner, ok := first.Cmd.(*syntax.BinaryCmd)
		if !ok || isPipe(inner) != isPipe(last) || first.Negated || len(first.Redirs) > 0 {
			break
		}
		links, first = append(links, inner), inner.X
	}
	if isPipe(last) {
		for _, link := range slices.Backward(links) {
			in.Pipe(in.Capture(func() { in.statement(first) }))
			first = link.Y
		}
		// zsh runs a pipeline's last command in the current shell, and bash doesn't.
		before := in.State
		in.Cover(in.statement(first), before)
		return in.State
	}
	in.VaryOutput()
	failed := in.statement(first)
	g := in.guessAt(first)
	for _, link := range slices.Backward(links) {
		if g.fails && link.Op == syntax.AndStmt || g.passes && link.Op == syntax.OrStmt {
			continue
		}
		g = in.guessAt(link.Y)
		if link.Op == syntax.AndStmt {
			failed = in.Join(failed, in.statement(link.Y))
			continue
		}
		succeeded := in.State
		in.State = failed
		failed = in.statement(link.Y)
		in.Cover(succeeded)
	}
	return failed
}

func (in *interpreter) branches(clause *syntax.IfClause) {
	in.VaryOutput()
	var ends []process.State
	for ; clause != nil; clause = clause.Else {
		g := in.guessAt(clause.Cond...)
		otherwise := in.statements(clause.Cond)
		if !g.fails {
			in.Cover(in.statements(clause.Then))
		}
		if len(clause.Cond) > 0 {
			ends, in.State = append(ends, in.State), otherwise
		}
		if g.passes {
			break
		}
	}
	in.Cover(ends...)
}

func (in *interpreter) cases(clause *syntax.CaseClause) {
	in.VaryOutput()
	items := in.likelyItems(in.text(clause.Word), clause.Items)
	start, end := in.State, in.State
	for _, item := range items {
		for _, pattern := range item.Patterns {
			in.text(pattern)
		}
		in.Cover(in.statements(item.Stmts))
		end = in.Join(end, in.State)
		if item.Op == syntax.Break {
			in.State = start
		} else {
			in.Cover(start)
		}
	}
	in.State = end
}

func (in *interpreter) loop(clause *syntax.ForClause) {
	over, ok := clause.Loop.(*syntax.WordIter)
	if !ok {
		if start, ok := clause.Loop.(*syntax.CStyleLoop).Init.(*syntax.BinaryArithm); ok && start.Op == syntax.Assgn {
			if counter, ok := start.X.(*syntax.Word); ok {
				in.Set(counter.Lit(), value.Number())
			}
		}
		in.Repeat(func() {
			in.expression(clause.Loop)
			in.Cover(in.statements(clause.Do))
		})
		return
	}
	items := in.Lookup("@")
	if over.InPos.IsValid() {
		items = in.words(over.Items...)
	}
	if len(items) == 0 {
		in.Subshell(func() { in.statements(clause.Do) })
	}
	numbers := !slices.ContainsFunc(items, func(v value.Value) bool {
		return v != value.Number() && strings.Trim(v.Text, "0123456789") != ""
	})
	for _, item := range items {
		rest := numbers && in.HalfSpent() // one round stands for all that are left
		if rest {
			item = value.Number()
		}
		body := func() {
			in.Assign(over.Name.Value, item)
			in.Cover(in.statements(clause.Do))
		}
		if item.Is(value.Unknown|value.Unmatched|value.Numbered) || clause.Select {
			in.Repeat(body) // it stands for any number of items
		} else {
			in.Rejoin(body)
		}
		if rest {
			return
		}
	}
}
