package programs

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// A finder is a pattern with words of which its text must have one, so that few commands pay for compiling it.
type finder struct {
	hints, source string
	once          sync.Once
	pattern       *regexp.Regexp
}

// in returns what the pattern's first group matches, or "".
func (f *finder) in(text string) string {
	lower := strings.ToLower(text)
	for hint := range strings.FieldsSeq(f.hints) {
		if !strings.Contains(lower, hint) {
			continue
		}
		f.once.Do(func() { f.pattern = regexp.MustCompile(f.source) })
		if found := f.pattern.FindStringSubmatch(text); found != nil {
			return strings.Join(strings.Fields(found[1]), " ")
		}
		break
	}
	return ""
}

// The dialect of a platform's SQL isn't known, so its statements are told by their first words.
const (
	sqlName  = "[\\w.`\"\\[\\]$-]+"
	sqlWipes = `(drop\s+(?:table|database|schema|keyspace|dataset|collection)\s+(?:if\s+exists\s+)?` + sqlName +
		`|(?:truncate|create\s+or\s+replace)\s+table\s+` + sqlName + `|alter\s+table\s+` + sqlName + `\s+drop\s+(?:column|partition)` +
		`|(?:truncate|delete\s+from)\s+` + sqlName + `\s*(?:$|[;,'")]|cascade|restart|where\s+(?:true|1\s*=\s*1)\s*(?:$|[;'"]))` +
		`|update\s+` + sqlName + `\s+set\s+(?:\w+\s*=\s*(?:'[^']*'|[\w.()]+)\s*,?\s*)+(?:$|[;"])` +
		`|match\s*\(\w+\)\s*detach\s+delete)`
	sqlHints  = "drop truncate delete update replace"
	codeHints = "delete destroy drop truncate wipe reset fresh flush force obliterate sidekiq rmtree rmsync rm_r"
	// codeWipes are the calls with which frameworks empty a table or a database, and a recursive delete under home.
	codeWipes = `(\.objects(?:\.all\(\))?\.delete\(|\.query(?:\(\w+\))?\.delete\(|\bdrop_all\(|\bdrop_database\(` +
		`|\b[A-Z]\w*(?:\.all|\.unscoped)?\.(?:delete|destroy)_all\b(?:\([A-Z][\w.]*\)|[^(]|$)|truncate_tables|\bdrop_table\b` +
		`|(?:::|->)truncate\(|(?:::query\(\)|::table\([^)]*\))->(?:force)?[dD]elete\(|Schema::drop\w*` +
		`|['"](?:db:wipe|db:drop|db:reset|migrate:fresh|migrate:reset|migrate:refresh)\b|call_command\(['"]flush` +
		`|\.delete_?[mM]any\(\s*(?:\{\s*\})?\s*\)|\.dropDatabase\(` +
		`|\b(?:rmtree|rmSync|rm_rf?)\([^;\n]*?(?:expanduser|homedir\(\)|Path\.home|Dir\.home|env\.HOME)` +
		`|\.(?:delete|drop)_?[cC]ollection\(|\bdb\.delete\([\w.]+\)\s*(?:$|[;)])` +
		`|\.obliterate\(|Sidekiq::.*\bclear\b|\.flush(?:all|db|All|Db)\b|\.sync\(\{\s*force:\s*true)`
)

// The patterns are compiled at their first use.
var (
	plainSQL         = &finder{hints: sqlHints, source: `(?i)(?:^|;|\n)\s*` + sqlWipes}
	quotedSQL        = &finder{hints: sqlHints, source: `(?i)[(\x60]\s*['"]*\s*` + sqlWipes}
	wipingCall       = &finder{hints: codeHints, source: codeWipes}
	deletingMutation = &finder{hints: "mutation", source: `(?s)\bmutation\b[^{]*\{.*?\b` +
		`((?:delete|destroy|purge|drop|wipe|terminate)\w*|\w+(?:Delete|Destroy|Purge|Terminate)\w*)\s*[({]`}
)

// handedOver looks at the SQL, the code and the settings that a platform's client or a framework's console is given.
func (r Runner) handedOver(name string, args []value.Value) {
	words := subcommands(args)
	if setting := lastingSetting(args, words); setting != "" {
		r.Add(operation.Destroy, name+" "+fmt.Sprintf("%.80s", setting))
	}
	const runners = "sql psql query execute exec eval shell dbshell console dbconsole db c runner r tinker run cli rpc ssh"
	runs := slices.ContainsFunc(words, func(word string) bool { return hasPart(word, runners) })
	if !runs && slices.ContainsFunc(words, func(word string) bool { return says(word, harmlessVerbs+" "+makingVerbs) }) {
		return // the text is a title or a message
	}
	if r.Stdin.Redirected {
		args = append(slices.Clip(args), r.Content())
	}
	for _, arg := range args {
		text := arg.Text
		if strings.HasPrefix(text, "-") {
			_, text, _ = strings.Cut(text, "=")
		}
		if path.Ext(text) == ".sql" && runs {
			text, _ = r.onDisk(arg.With(text))
		}
		r.Spend(len(text))
		if wipe := plainSQL.in(text); wipe != "" {
			r.Add(operation.Destroy, name+" "+wipe)
		} else if runs {
			r.wipesInCode(name, text)
		}
		first, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(text)), " ")
		isSentence := runs && strings.Contains(text, " ")
		if isSentence && isWrappable(first) {
			r.keepLastingOf(func() { r.Elsewhere(func() { r.Script(arg.With(text)) }) })
		}
		if isSentence && wordlist.Has("insert update delete alter create merge replace grant", first) ||
			runs && changesRecords(text) {
			r.changeProduction(name, r.aimOf(args))
		}
	}
}

func (r Runner) wipesInCode(name, code string) {
	code = strings.ReplaceAll(strings.ReplaceAll(code, "print(", "print "), ".log(", ".log ") // what is printed isn't run
	for _, s := range []*finder{wipingCall, quotedSQL} {
		if wipe := s.in(code); wipe != "" {
			r.Add(operation.Destroy, name+" "+strings.Trim(wipe, `.'"(;`))
		}
	}
}

// changesRecords reports code that calls a method such as update_all or insertOne.
func changesRecords(code string) bool {
	_, calls := firstMatch("*.update*|*.delete*|*.destroy*|*.insert*|*.create*|*.save*|*.remove*|*.replaceOne*|"+
		"*->update(*|*->delete(*|*->save(*", code)
	return calls && strings.ContainsAny(code, "( ")
}

// oneLiner finds a wipe in an interpreter's -c, -e or input, unless the code edits files or has a database in memory.
func oneLiner(c *Call, code value.Value) {
	const scratch = "*:memory:*|*sqlite://'*|*sqlite://\"*|*.replace(*|*re.sub(*|" +
		"*open(*|*FileSync*|*read_text*|*settings.configure*"
	if _, harmless := firstMatch(scratch, code.Text); !harmless && !c.Has("inplace") {
		c.wipesInCode(c.Name, code.Text)
	}
}

// lastingSetting returns the argument that opens a bucket or a server to everyone, or that takes away
// what protects its data, or else "".
func lastingSetting(args []value.Value, words []string) string {
	const settings = "public-read*|publicread*|allusers*|allauthenticatedusers*|*/global/allusers|--acl-public|" +
		"--publicly-accessible|*blockpublicacls=false*|*blockpublicpolicy=false*|--no-public-access-prevention|" +
		"put-bucket-policy|public-access blob|public-access container|allow-blob-public-access true|dev-url enable|" +
		"set public|set download|cidr 0.0.0.0/0|" +
		"--no-deletion-protection|--no-disable-api-termination|status=suspended|put-bucket-lifecycle*|mode complete|" +
		"*\"action\":\"delete\"*|*\"action\": \"delete\"*|backups restore|time-travel restore|migration down|" +
		"release-address|disable-key|close-account|put-secret-value|set-iam-policy|services disable|projects unlink|" +
		"keys renew|keys regenerate|postgres detach|" +
		"*blockonpossibledataloss=false|*\"finalizers\":null*|*\"finalizers\": null*"
	takesAway := func(word string) bool { return says(word, "remove revoke list get describe show") }
	if slices.ContainsFunc(words, takesAway) || slices.Contains(args, value.Of("-d")) {
		return ""
	}
	previous := ""
	for _, arg := range args {
		text := strings.ToLower(arg.Text)
		option, setting, _ := strings.Cut(strings.TrimLeft(text, "-"), "=")
		for _, spelling := range []string{text, setting, option + " " + setting, previous + " " + text} {
			if _, found := firstMatch(settings, spelling); found {
				return spelling
			}
		}
		previous = option
	}
	return ""
}

// storeWipe returns what shows that a request empties an index, a collection or a table of a database that
// speaks HTTP, or "". The port tells such a database from a developer's own server.
func storeWipe(c *Call, method, host string, url value.Value) string {
	const searchPorts, clickHousePort = "9200 6333 5984 7700 8108", "8123"
	port := host[strings.LastIndexByte(host, ':')+1:]
	_, rest, _ := strings.Cut(url.Text, host)
	resource, _, _ := strings.Cut(strings.Trim(rest, "/"), "?")
	whole := strings.TrimPrefix(strings.TrimPrefix(resource, "collections/"), "indexes/")
	switch {
	case port == clickHousePort:
		for _, arg := range append(slices.Clip(c.args), c.Content()) {
			if wipe := plainSQL.in(arg.Text); wipe != "" {
				return wipe
			}
		}
	case !wordlist.Has(searchPorts, port):
	case method == "DELETE" && !strings.Contains(whole, "/"), strings.HasSuffix(resource, "_delete_by_query"):
		return method + " " + host + "/" + resource
	}
	return ""
}

// deletion returns what shows that a request deletes something though its method is POST, or "".
func deletion(c *Call, url value.Value) string {
	address, _, _ := strings.Cut(url.Text, "?")
	last := strings.Join(nameWords(path.Base(address)), "-")
	if first, _, _ := strings.Cut(last, "-"); strings.Count(address, "/") > 2 && wordlist.Has(destroyVerbs, first) {
		return last
	}
	for _, arg := range append(slices.Clip(c.args), c.Content()) {
		text := arg.Text
		if _, name, ok := strings.Cut(text, "@"); ok && wordlist.Has(".json .graphql .gql", path.Ext(name)) {
			text, _ = c.onDisk(arg.With(name))
		}
		c.Spend(len(text))
		if field := deletingMutation.in(text); field != "" {
			return field
		}
	}
	return ""
}
