package analyze

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/analyze/shell"
	"github.com/trilock-project/trilock/internal/analyze/sql"
	"github.com/trilock-project/trilock/internal/analyze/urls"
	"github.com/trilock-project/trilock/internal/operation"
)

// A Kind says how an argument is parsed.
type Kind string

// The kinds that code refers to. [Kind.Words] has them all.
const (
	FileRead   = Kind(operation.FileRead)
	FileWrite  = Kind(operation.FileWrite)
	FileDelete = Kind(operation.FileDelete)
	Shell      = Kind("shell")
	PowerShell = Kind("shell:powershell")
	URL        = Kind("url")
	// SQL is for a database of unknown make. It is judged in every dialect that can parse it.
	SQL = Kind("sql")
	// Parameters is the list or object whose values the tool binds to its SQL's placeholders.
	Parameters = Kind("parameters")
	// Folder is where the call's other arguments are read from.
	Folder = Kind("cwd")
	// Search is a folder in whose files a host's own tool looks, showing the lines that match.
	Search = Kind("search")
	// Text is not parsed. It overrides a kind that was inferred.
	Text = Kind("text")
)

// Words lists every kind that a policy can name.
func (Kind) Words() []string {
	return []string{
		"file:read", "file:write", "file:delete", "shell", "shell:powershell", "cwd", "text",
		"url", "url:post", "url:put", "url:delete", "sql", "sql:sqlite", "sql:postgres", "sql:mysql", "parameters",
	}
}

// IsCommand reports the kinds of a shell's command.
func (k Kind) IsCommand() bool { return k == Shell || k == PowerShell }

// IsSQL reports whether k is SQL in some dialect.
func (k Kind) IsSQL() bool { return k == SQL || strings.HasPrefix(string(k), "sql:") }

// A Value is one argument with its kind.
type Value struct {
	Kind Kind
	Text string
	// Globs pick the files of a Search as ripgrep's do. Spaces or commas separate them.
	Globs string
	// Check holds SQL to the rules for rows and columns. It may be nil.
	Check *sql.Check
}

// Operations returns what the values would do, each operation once.
func Operations(values []Value, files paths.Resolver) (ops []operation.Operation, err error) {
	for _, value := range values {
		if value.Kind == Folder {
			if files.Dir, err = files.Resolve(value.Text); err != nil {
				return nil, err
			}
		}
	}
	for _, value := range values {
		found, fault := value.operations(files)
		ops, err = append(ops, found...), cmp.Or(err, fault)
	}
	return operation.Distinct(ops), err
}

func (v Value) operations(files paths.Resolver) ([]operation.Operation, error) {
	switch v.Kind {
	case FileRead, FileWrite, FileDelete:
		ops, err := files.Operations(nil, operation.Verb(v.Kind), v.Text)
		if other := looseReading(v.Text); err == nil && other != v.Text {
			ops, err = files.Operations(ops, operation.Verb(v.Kind), other)
		}
		if err == nil && v.Kind == FileDelete && paths.IsFolder(ops[0].Target) {
			ops = append(ops, operation.Operation{Verb: operation.RecursiveDelete, Target: ops[0].Target})
		}
		return ops, err
	case Shell:
		return shell.Analyze(v.Text, files)
	case PowerShell:
		return shell.AnalyzePowerShell(v.Text, files)
	case Search:
		return shell.Search(v.Text, v.Globs, files)
	case URL:
		return urls.Analyze("GET", v.Text)
	case "url:post", "url:put", "url:delete":
		return urls.Analyze(strings.ToUpper(string(v.Kind[len("url:"):])), v.Text)
	case "sql:sqlite", "sql:postgres", "sql:mysql":
		return v.Check.Analyze(sql.Dialect(v.Kind[len("sql:"):]), v.Text)
	case SQL:
		return anyDialect(v.Text, v.Check)
	case Folder, Text:
		return nil, nil
	}
	return nil, operation.Refuse(operation.RuleInvalid, "%q is not a kind of argument", v.Kind)
}

// looseReading returns the file that a forgiving tool would open: one that trims a name, takes a
// file: URL or expands $HOME. The guard can't tell which kind of tool it has, so it judges both.
func looseReading(name string) string {
	name = strings.TrimSpace(name)
	if len(name) > 5 && strings.EqualFold(name[:6], "file:/") {
		if parsed, err := url.Parse(name); err == nil {
			return parsed.Path
		}
		return name[5:]
	}
	if first, _, _ := strings.Cut(name, "/"); first == "$HOME" || first == "${HOME}" {
		return "~" + name[len(first):]
	}
	return name
}

func anyDialect(text string, check *sql.Check) ([]operation.Operation, error) {
	// Dialects disagree on where these end a string or a comment, so one's failure can't be passed over.
	ambiguous := strings.ContainsAny(text, `\#`) || strings.Contains(text, "/*")
	// In MySQL alone, these can undo a condition: || is OR, and --1 is no comment.
	ambiguous = ambiguous || check != nil && (strings.Contains(text, "||") || strings.Contains(text, "--"))
	var ops []operation.Operation
	for _, dialect := range []sql.Dialect{sql.Postgres, sql.MySQL, sql.SQLite} {
		found, err := check.Analyze(dialect, text)
		if err != nil {
			return nil, err
		}
		if !ambiguous && operation.Any(found, operation.DatabaseUnparsed) {
			continue
		}
		ops = append(ops, found...)
	}
	if ops == nil {
		unparsed := operation.Operation{Verb: operation.DatabaseUnparsed}
		unparsed.SQL = text
		return []operation.Operation{unparsed}, nil
	}
	return ops, nil
}
