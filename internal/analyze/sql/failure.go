package sql

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/tidwall/gjson"
)

// causes are what the three databases say of a statement that failed, in lower case.
const causes = "syntax error|error in your sql syntax|incomplete input|unrecognized token|unterminated quoted|" +
	"no such column|no such table|no such function|has no column|unknown column|operator does not exist|does not exist|doesn't exist|" +
	"missing from-clause entry|ambiguous|must appear in the group by|isn't in group by|not in group by|misuse of aggregate|" +
	"invalid use of group function|aggregate functions are not allowed|wrong number of arguments|number of bindings|" +
	"same number of|different number of columns|column count doesn't match|cannot be matched|cannot cast|but expression is of type|" +
	"more than one row|more than 1 row|division by zero|" +
	"invalid input syntax|invalid input value|invalid value|truncated incorrect|incorrect integer value|incorrect datetime value|" +
	"incorrect decimal value|datatype mismatch|out of range|too long|malformed|json path|xpath syntax error|invalid regular expression|" +
	"duplicate key|duplicate entry|unique constraint|foreign key constraint|not-null constraint|not null constraint|cannot be null|" +
	"check constraint|permission denied|command denied|read-only|readonly|is locked|deadlock|timeout|timed out|connection refused|" +
	"not recognized|unrecognized|invalid|cannot|could not"

// An error says what it is in its first lines.
const errorHead = 2000

var (
	// errorLabel is a start such as "Error:", "sqlite3.OperationalError:" or "1062 (23000):".
	errorLabel = sync.OnceValue(func() *regexp.Regexp {
		const label = `[\pL\pN_. ()-]{0,80}?`
		return regexp.MustCompile(`(?i)^\W{0,3}(` + label + `(error|exception|failed|错误|失败|出错|异常)` + label + `[:：]|` +
			`traceback \(|psycopg\d?\.errors\.|\w+(error|exception)\(|\d{4} \(\w{5}\):)`)
	})
	// errorCode is how Python's MySQL drivers begin.
	errorCode  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\(\d{4}, `) })
	markedName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("(?:[\"'`]|: |column |function )(?:\\w+\\.)*([\\pL_][\\pL\\pN_]*)")
	})
)

// IsError reports a text that reads as a database's error. Many tools return one as if it were a result.
func IsError(text string) bool {
	if trimmed := strings.TrimSpace(text); strings.HasPrefix(trimmed, "{") && gjson.Valid(trimmed) {
		return slices.ContainsFunc(gjson.GetMany(trimmed, "error", "errors.0", "exception"), func(value gjson.Result) bool {
			return value.Str != "" || value.IsObject() || value.Type == gjson.True
		})
	}
	head := strings.TrimSpace(text[:min(len(text), errorHead)])
	if errorLabel().MatchString(head) || strings.Contains(head, "\nDETAIL:  ") || strings.Contains(head, "\nLINE 1: ") {
		return true
	}
	// Without a label, it is a line of prose that names a cause and quotes something.
	line, _, _ := strings.Cut(head, "\n")
	line = errorCode().ReplaceAllString(strings.ToValidUTF8(line, ""), "")
	cause, at := causeOf(line)
	isRow := strings.ContainsAny(strings.ReplaceAll(line[:at], `":`, ""), "[{(,|\t:")
	return cause != "" && !isRow && strings.ContainsAny(line, `"':`)
}

// causeOf returns the first of the causes in a text, and where it starts.
func causeOf(text string) (first string, at int) {
	text = lowerASCII(text) // so that positions stay
	for cause := range strings.SplitSeq(causes, "|") {
		if i := strings.Index(text, cause); i >= 0 && (first == "" || i < at) {
			first, at = cause, i
		}
	}
	return first, at
}

// Retell returns what a model may learn from the error of a query: its cause, and the word of the query that it names.
// A database can work on a row before it filters the row out, and quote any of its values. So nothing is copied
// from the error, and a query that spells a value in harmless words gains nothing.
func Retell(message, query string) string {
	message = message[:min(len(message), 2*errorHead)]
	told := "The query failed"
	if cause, _ := causeOf(message); cause != "" {
		told += ": " + cause
	}
	words := strings.FieldsFunc(query, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' })
	for _, name := range markedName().FindAllStringSubmatch(message, 20) {
		if i := slices.IndexFunc(words, func(word string) bool { return strings.EqualFold(word, name[1]) }); i >= 0 {
			told += " (" + words[i] + ")"
			break
		}
	}
	return told + ". Trilock withholds the rest of the error, which may quote rows or columns that this user may not see."
}
