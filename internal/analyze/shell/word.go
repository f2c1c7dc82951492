package shell

import (
	"os/user"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/trilock-project/trilock/internal/analyze/shell/process"
	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
)

const (
	maxBraceWords = 20_000
	maxSeparators = 32 // bytes of IFS
)

// words expands words as a shell does for a command's arguments.
func (in *interpreter) words(words ...*syntax.Word) []value.Value {
	f := fields{interpreter: in, split: true, done: make([]value.Value, 0, len(words))}
	for _, word := range words {
		if text, ok := plain(word); ok {
			in.Spend(len(text) + 16)
			f.done = append(f.done, value.Of(text).Plus(in.numbered))
			continue
		}
		braced := syntax.Word{Parts: word.Parts}
		if !syntax.SplitBraces(&braced) {
			f.word(word)
			continue
		}
		count := 0
		for alternative, err := range expand.BracesSeq(nil, &braced) {
			count++
			if err != nil || count > maxBraceWords {
				f.word(in.anyNumber(braced.Parts))
				break
			}
			in.Spend(process.Step)
			f.word(alternative)
		}
	}
	return f.done
}

// plain returns the text of a word that needs no expansion, as most words don't.
func plain(word *syntax.Word) (string, bool) {
	if len(word.Parts) != 1 {
		return "", false
	}
	switch part := word.Parts[0].(type) {
	case *syntax.Lit:
		return part.Value, !strings.ContainsAny(part.Value, `\*?[{~`)
	case *syntax.SglQuoted:
		return part.Value, !part.Dollar
	}
	return "", false
}

// anyNumber returns the word that stands for the later items of part{1..50000}. Any other braces that
// expand to too many words end the analysis, since one of those words may be denied.
func (in *interpreter) anyNumber(parts []syntax.WordPart) *syntax.Word {
	word, sequences := &syntax.Word{Parts: slices.Clone(parts)}, 0
	for i, part := range parts {
		if braces, ok := part.(*syntax.BraceExp); ok {
			word.Parts[i] = &syntax.ArithmExp{}
			sequences++
			if !braces.Sequence || sequences > 1 {
				in.Refuse("the braces expand to more than %d words", maxBraceWords)
			}
		}
	}
	return word
}

// text expands a word without splitting it or matching files, as in an assignment.
func (in *interpreter) text(word *syntax.Word) value.Value {
	if word == nil {
		return value.Value{}
	}
	f := fields{interpreter: in}
	f.parts(word.Parts, bare)
	return f.value()
}

func (in *interpreter) heredoc(r *syntax.Redirect) value.Value {
	if r.Hdoc == nil {
		return value.Value{}
	}
	f, text := fields{interpreter: in}, r.Hdoc.Lit()
	if delimiter := r.Word.Lit(); text == "" || delimiter != "" && !strings.Contains(delimiter, `\`) {
		f.parts(r.Hdoc.Parts, document)
		text = string(f.field)
	}
	in.Spend(len(text))
	if r.Op == syntax.DashHdoc {
		var trimmed strings.Builder
		for line := range strings.Lines(text) {
			trimmed.WriteString(strings.TrimLeft(line, "\t"))
		}
		text = trimmed.String()
	}
	return f.value().With(text)
}

// A quoting is the set of characters that a backslash escapes.
type quoting string

const (
	bare     quoting = "all"
	double   quoting = "$`\\\""
	document quoting = "$`\\"
)

// fields builds the values that words expand to.
type fields struct {
	*interpreter
	split bool
	done  []value.Value

	field         []byte
	pattern       []byte // field with its quoted wildcards escaped
	marks         value.Marks
	started, wild bool
}

func (f *fields) value() value.Value { return value.Of(string(f.field)).Plus(f.marks | f.numbered) }

func (f *fields) word(word *syntax.Word) {
	f.parts(word.Parts, bare)
	f.end()
}

func (f *fields) end() {
	if v := f.value(); f.wild && !v.Is(value.Unknown) {
		f.done = append(f.done, f.Glob(v, string(f.pattern))...)
	} else if f.started {
		f.done = append(f.done, v)
	}
	f.Spend(16)
	f.field, f.pattern, f.marks, f.started, f.wild = f.field[:0], f.pattern[:0], 0, false, false
}

func (f *fields) write(v value.Value, quoted bool) {
	f.Spend(len(v.Text))
	f.field = append(f.field, v.Text...)
	f.marks |= v.Marks
	if len(f.field) > len(v.Text) && v.Text != "" {
		f.marks &^= value.Confined
	}
	f.started = f.started || quoted || v.Text != "" || v.Is(value.Unknown)
	if !f.split {
		return
	}
	if !quoted {
		f.wild = f.wild || strings.ContainsAny(v.Text, "*?[(")
		f.pattern = append(f.pattern, v.Text...)
		return
	}
	for i := range len(v.Text) {
		if strings.IndexByte(`*?[]\(`, v.Text[i]) >= 0 {
			f.pattern = append(f.pattern, '\\')
		}
		f.pattern = append(f.pattern, v.Text[i])
	}
}

// result adds what a variable or a substitution gave, split at IFS unless it is quoted.
func (f *fields) result(v value.Value, quotes quoting) {
	if quotes != bare || !f.split {
		f.write(v, true)
		return
	}
	separators := f.Scalar("IFS")
	if len(separators.Text) > maxSeparators {
		separators = value.Value{Marks: value.Unknown}
	}
	v.Marks |= separators.Marks
	for {
		i := strings.IndexAny(v.Text, separators.Text)
		if i < 0 || separators.Is(value.Unknown) {
			break
		}
		f.write(v.With(v.Text[:i]), false)
		f.end()
		v.Text = v.Text[i+1:]
	}
	f.write(v, false)
}

func (f *fields) parts(parts []syntax.WordPart, quotes quoting) {
	for i, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			text := p.Value
			if i == 0 && quotes == bare {
				// Brace expansion leaves a word's literal text in pieces.
				text = f.tilde(text, len(parts) == 1 || isSlashed(parts[1]))
			}
			f.literal(text, quotes)
		case *syntax.SglQuoted:
			text := p.Value
			if p.Dollar {
				text, _ = expand.Literal(nil, &syntax.Word{Parts: parts[i : i+1]}) // decoding can't fail
			}
			f.write(value.Of(text), true)
		case *syntax.DblQuoted:
			f.started = f.started || len(p.Parts) == 0
			f.parts(p.Parts, double)
		case *syntax.ParamExp:
			for i, v := range f.parameter(p) {
				if i > 0 && f.split {
					f.end()
				} else if i > 0 {
					f.write(value.Of(" "), true)
				}
				f.result(v, quotes)
			}
		case *syntax.CmdSubst:
			output := f.Capture(func() { f.statements(p.Stmts) })
			f.result(output.With(strings.TrimRight(output.Text, "\n")), quotes)
		case *syntax.ProcSubst:
			f.write(f.processFile(p), true)
		case *syntax.ArithmExp:
			if p.X != nil {
				f.expression(p.X)
			}
			f.write(value.Number(), true)
		case *syntax.ExtGlob:
			if strings.ContainsAny(p.Pattern.Value, "`<>'\" :") || strings.Contains(p.Pattern.Value, "$(") {
				f.Add(operation.RunUnparsed, p.Pattern.Value) // the parser doesn't look inside, and zsh runs some of these
			}
			f.write(value.Of(p.Op.String()+p.Pattern.Value+")"), false)
		default:
			f.Add(operation.RunUnparsed, "")
		}
	}
}

func isSlashed(part syntax.WordPart) bool {
	literal, ok := part.(*syntax.Lit)
	return ok && strings.HasPrefix(literal.Value, "/")
}

func (f *fields) literal(text string, quotes quoting) {
	for {
		before, after, found := strings.Cut(text, `\`)
		if !found || after == "" {
			break
		}
		f.write(value.Of(before), quotes != bare)
		if quotes != bare && !strings.Contains(string(quotes), after[:1]) {
			f.write(value.Of(`\`), true)
		}
		f.write(value.Of(after[:1]), true)
		text = after[1:]
	}
	f.write(value.Of(text), quotes != bare)
}

// tilde writes the folder that a leading ~ stands for, also after NAME=, and returns the rest.
func (f *fields) tilde(text string, whole bool) string {
	if name, rest, ok := strings.Cut(text, "=~"); ok && syntax.ValidName(name) {
		f.write(value.Of(name+"="), true)
		text = "~" + rest
	}
	prefix, _, slashed := strings.Cut(text, "/")
	if !strings.HasPrefix(prefix, "~") || !slashed && !whole {
		return text
	}
	switch login := prefix[1:]; login {
	case "", "+", "-":
		f.write(f.Scalar(map[string]string{"": "HOME", "+": "PWD", "-": "OLDPWD"}[login]), true)
	default:
		home := value.Variable("HOME")
		f.Spend(16 * process.Step)
		if account, err := user.Lookup(login); err == nil {
			home = value.Of(account.HomeDir)
		}
		f.write(home, true)
	}
	return text[len(prefix):]
}

// processFile runs <(…) or >(…), and returns a file name that stands for its output.
func (in *interpreter) processFile(p *syntax.ProcSubst) value.Value {
	stdin := in.Stdin
	if p.Op == syntax.CmdOut {
		in.Pipe(value.Output(stdin.Marks))
	}
	output := in.Capture(func() { in.statements(p.Stmts) })
	in.Stdin = stdin
	return in.NamePipe(output)
}
