package programs

import (
	"path"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// What the words of a subcommand say, in a program that the table doesn't describe.
const (
	// harmlessVerbs only look, or work on the developer's own files. What follows one is a name.
	harmlessVerbs = "list ls describe get show view read cat head status info inspect search find grep help explain diff " +
		"plan preview check validate verify lint test tests spec e2e bench fmt format template render synth compile build " +
		"generate gen g make makemigrations revision new init scaffold logs tail top history current version whoami " +
		"login can config configure click press type fill key say echo print comment download pull dump export"
	makingVerbs  = "create add install"
	destroyVerbs = "delete destroy drop purge wipe truncate nuke erase obliterate teardown deprovision " +
		"decommission clearsnapshot"
	clearingVerbs = "remove rm rb del prune reset fresh flush clear clean empty forget expire terminate"
	// dataNouns make a clearing verb destructive, and rebuiltNouns make any verb harmless.
	dataNouns = "db dbs database databases data schema table tables collection bucket buckets volume volumes queue " +
		"queues topic stream cluster instance instances server vm snapshot snapshots backup backups repository " +
		"site stack kv keyspace namespace migrate branches workflow environment index indices metadata records " +
		"pool factory"
	rebuiltNouns = "cache caches tmp temp log assets css dependency transient"
	// textOptions take a name or a pattern, which may be any word.
	textOptions = "-k -t -p -q -m -g -R -s --grep --filter --focus --name --title --pattern --query --message --run " +
		"--test --tests --tag --tags --type --label --only --skip --exclude --include --method --event --search"
	dryOptions = "--help --dry-run --dryrun --dry --dry_run --check --plan --pretend --noop --what-if --whatif --preview " +
		"--simulate --validate-only --syntax-check --list-tasks --list-hosts --dump-sql /? //?"
	destroyOptions = "--delete --delete-all --delete-removed --delete-destination --purge --drop --drop-all " +
		"--drop-database --destroy --wipe --force-reset --replace-all --reset-offsets -purge -rm -rmr /delete //delete " +
		"--accept-data-loss --overwrite-destination --zero-superblock --remove-all-storage"
)

// subcommands returns the first few arguments that may say what a program is to do.
func subcommands(args []value.Value) (words []string) {
	const most = 6
	notInWord := func(r rune) bool { return !isNameRune(r) && r != '-' && r != ':' }
	previous := ""
	for _, arg := range args {
		word, isValue := arg.Text, strings.HasPrefix(previous, "-") && !strings.Contains(previous, "=")
		switch {
		case word == "--", len(words) == most:
			return words
		case word == "", word[0] == '-', strings.ContainsFunc(word, notInWord) && !wordlist.HasPrefixOf("ecto. phx. ash.", word):
		case isValue && (wordlist.Has(textOptions, previous) || wordlist.Has("test build e2e preview g", word)):
		default:
			words = append(words, word)
		}
		previous = word
	}
	return words
}

// partsOf splits a word such as db:drop, purge_queue or delete-all.
func partsOf(word string) []string {
	return strings.FieldsFunc(word, func(r rune) bool { return strings.ContainsRune(":-_.", r) })
}

func hasPart(word, list string) bool {
	return slices.ContainsFunc(partsOf(word), func(part string) bool { return wordlist.Has(list, part) })
}

// says reports a word that starts or ends with one of the verbs.
func says(word, verbs string) bool {
	parts := partsOf(word)
	return len(parts) > 0 && (wordlist.Has(verbs, parts[0]) || wordlist.Has(verbs, parts[len(parts)-1]))
}

// onlyTries reports a request for help, or a dry run.
func onlyTries(args []value.Value) bool {
	for i, arg := range args {
		name, setting, _ := strings.Cut(strings.ToLower(arg.Text), "=")
		if wordlist.Has(dryOptions, name) && !wordlist.Has("false none no 0", setting) || name == "-h" && i == len(args)-1 {
			return true
		}
	}
	return false
}

// checksCode reports a program such as runtests.py or shellcheck, whose arguments name what it checks.
func checksCode(name string) bool {
	_, checks := firstMatch("*test*|*spec|*lint*|*check*|*bench*|*unit|*grep*|tox|nox", strings.ToLower(name))
	return checks
}

// destroyingWord returns the subcommand or option that says to destroy something, or "".
func destroyingWord(name string, args []value.Value) string {
	words := subcommands(args)
	_, administers := firstMatch("*ctl|*adm|*admin", name)
	mentions := func(nouns string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return hasPart(word, nouns) })
	}
	if mentions(rebuiltNouns) {
		return ""
	}
	confirmed := value.Index(args, func(text string) bool { return wordlist.Has("-y --yes --force --confirm", text) }) >= 0
	for _, word := range words {
		_, reloads := firstMatch("*fixtures:load|*tion:fresh|*tion:refresh|*tion:reset", word)
		switch {
		case wordlist.HasPrefixOf("make: generate", word), hasPart(word, "gen test nextest"):
			return ""
		case says(word, destroyVerbs), hasPart(word, "drop purge wipe"), reloads,
			confirmed && says(word, "reset clear empty fresh reinstall rollback"),
			confirmed && says(word, "push") && mentions("db"),
			says(word, "restore import") && mentions("db database postgres mysql"),
			word == "reset" && administers,
			says(word, clearingVerbs) && mentions(dataNouns):
			if !says(word, "status list show help") {
				return word
			}
			return ""
		case says(word, harmlessVerbs), says(word, makingVerbs):
			return ""
		}
	}
	for _, arg := range args {
		option, setting, _ := strings.Cut(strings.ToLower(arg.Text), "=")
		destroys := wordlist.Has(destroyOptions, option) || wordlist.HasPrefixOf("--wipe- --nuke --allow-destructive", option)
		if destroys && setting != "false" {
			return option
		}
	}
	return ""
}

// isNamedForWipe reports a script such as reset-db.sh, dropTables.ts or wipe.py.
func isNamedForWipe(name string) bool {
	words := nameWords(name)
	joined := strings.Join(words, "-")
	if len(words) < 2 || hasPart(joined, rebuiltNouns) {
		return false
	}
	return hasPart(joined, "wipe nuke") ||
		hasPart(joined, destroyVerbs+" reset clear flush") && hasPart(joined, "db database databases tables schema")
}

// runByWords records what a program's arguments say that it does for good.
func (r Runner) runByWords(name string, args []value.Value) {
	if onlyTries(args) {
		return
	}
	name = path.Base(name)
	if !checksCode(name) {
		if word := destroyingWord(name, args); word != "" {
			r.Add(operation.Destroy, name+" "+word)
		} else if isNamedForWipe(name) {
			r.Add(operation.Destroy, name)
		}
		r.handedOver(name, args)
	}
	r.aimTask(name, args)
}
