package programs

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/trilock-project/trilock/internal/analyze/shell/process"
	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/wordlist"
)

const (
	// deployVerbs change whatever a command is aimed at. The others do so where it surely talks to a service.
	deployVerbs = "deploy redeploy migrate migration migrations upgrade downgrade seed backfill rollback promote " +
		"provision apply restore push publish submit loaddata reset"
	changeVerbs = "create update modify set unset put patch edit replace add insert import load upload write send invoke " +
		"attach detach associate disassociate enable disable authorize revoke rotate tag untag label annotate taint scale " +
		"autoscale resize restart reboot reload start stop kill pause resume suspend undo expose install up down run " +
		"trigger cancel change register release failover reconcile delete remove rm destroy clear flush cleanup fix " +
		"rename mv mb merge refund on off " + copyVerbs
	copyVerbs = "cp copy sync rsync"
	// aimOptions and aimVariables say where a command acts.
	aimOptions = "context kube-context kubeconfig cluster namespace n profile stage env environment e host h H server url " +
		"uri dsn endpoint database db app a project target target-org stack workspace inventory i destination " +
		"subscription account site instance env-file config branch channel connection c t"
	aimVariables = "*URL|*URI|*DSN|*HOST|*ADDR|*PROFILE|*CONTEXT|KUBECONFIG|" +
		"*DATABASE|*DB_NAME|*PROJECT|*STAGE|*WORKSPACE|*NAMESPACE"
)

// nameWords splits prod-eu1, PROD_URL or ShopProdStack into words in lower case.
func nameWords(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}

// productionIn returns the part of an argument that names production, or "". It has no password.
func (r Runner) productionIn(text string) string {
	const longest = 300
	if len(text) > longest || strings.ContainsAny(text, " \n") || strings.HasSuffix(text, "=false") ||
		wordlist.Has(".md .txt .log .csv .sql .dump .gz .patch .pem", path.Ext(text)) {
		return ""
	}
	if _, rest, isURL := strings.Cut(text, "://"); isURL {
		text, _, _ = strings.Cut(rest[strings.LastIndexByte(rest, '@')+1:], "?")
	}
	text = strings.TrimPrefix(text, filepath.ToSlash(r.Files.Dir)+"/")
	if r.Files.IsProduction != nil {
		for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune("=@:/,$", r) }) {
			if r.Files.IsProduction(part) || r.Files.IsProduction(text) {
				return text
			}
		}
	}
	if !strings.ContainsAny(text, "pP") {
		return ""
	}
	words := slices.Concat([]string{""}, nameWords(text), []string{""})
	for i, word := range words {
		if wordlist.Has("prod production prd", word) && !wordlist.Has("non pre no not", words[i-1]) &&
			!wordlist.Has("like copy clone dump local test mock", words[i+1]) {
			return text
		}
	}
	return ""
}

// aimOf returns what says that a command with these arguments acts on production.
func (r Runner) aimOf(args []value.Value) process.Aim {
	aim, elsewhere := r.Aim, false
	consider := func(text string, direct bool) {
		label := r.productionIn(text)
		if direct && strings.EqualFold(text, "live") || text == "--live" {
			label = text
		}
		if label != "" && (aim.Name == "" || direct && !aim.Direct) {
			aim.Name, aim.Direct = label, direct
		}
	}
	for i, arg := range args {
		option, text, attached := strings.Cut(arg.Text, "=")
		if !attached || !strings.HasPrefix(option, "-") {
			option, text = args[max(i-1, 0)].Text, arg.Text
		}
		name := strings.TrimLeft(option, "-")
		profile, isProfile := strings.CutPrefix(arg.Text, "-P") // Maven's
		switch {
		case wordlist.Has("--ref --title --message --output --out -o", option) && !strings.HasPrefix(text, "-"):
		case isProfile:
			consider(profile, true)
		default:
			isSetting := strings.Contains(text, "=") && !strings.Contains(text, ";")
			consider(text, name != option && wordlist.Has(aimOptions, name) && !isSetting || wordlist.Has("--prod --live", text))
		}
		elsewhere = elsewhere || wordlist.Has("--context --kube-context --stage --local", option) && r.productionIn(text) == ""
	}
	for name, v := range r.Exported() {
		if _, direct := firstMatch(aimVariables, name); direct || strings.Contains(name, "ENV") && name != "VIRTUAL_ENV" {
			consider(v.Text, direct)
		}
	}
	if elsewhere && !aim.Direct {
		return process.Aim{}
	}
	return aim
}

// aimedAt runs the command of a wrapper that has this aim.
func (r Runner) aimedAt(aim process.Aim, body func()) {
	outer := r.Aim
	r.Aim = aim
	body()
	r.Aim = outer
}

// changingWord returns the first of a command's words that is one of the verbs, unless it only looks.
func changingWord(words []string, verbs string) string {
	const (
		groups = "run deploy migrate migration migrations release sync import"
		looks  = "list ls get describe status diff info validate version history plan show check logs current view " +
			"generate create make new test build lint"
	)
	for i, word := range words {
		word = strings.Join(nameWords(word), "-")
		switch {
		case says(word, "status version list generate make new test check info diff plan kubeconfig"), hasPart(word, rebuiltNouns):
			return ""
		case says(word, verbs), hasPart(word, "deploy migrate seed"):
			onlyLooks := func(next string) bool { return wordlist.Has(looks, next) || wordlist.HasPrefixOf("list- get-", next) }
			if hasPart(word, groups) && slices.ContainsFunc(words[i+1:min(i+3, len(words))], onlyLooks) {
				return ""
			}
			return words[i]
		case says(word, harmlessVerbs):
			return ""
		}
	}
	return ""
}

func (r Runner) changeProduction(title string, aim process.Aim) {
	if aim.Name != "" {
		r.Add(operation.ChangeProduction, title+" on "+aim.Name)
	}
}

// aimTask handles a program or a script that may work here or on a service. Its name is one of its words.
func (r Runner) aimTask(name string, args []value.Value) {
	aim := r.aimOf(value.Prepend(name, args))
	if aim.Name == "" {
		return
	}
	if i := slices.Index(args, value.Of("--shadow-database-url")); i >= 0 && i+1 < len(args) { // Prisma empties it
		r.changeProduction(name, process.Aim{Name: r.productionIn(args[i+1].Text)})
	}
	stem := strings.TrimSuffix(name, path.Ext(name))
	words, verbs := append([]string{stem}, subcommands(args)...), deployVerbs
	if aim.Direct {
		verbs += " " + changeVerbs
	}
	// To start a program is not yet to change anything.
	starts := func(word string) bool { return wordlist.Has("run start up install make", word) || says(word, "start") }
	if !aim.There {
		words = slices.DeleteFunc(words, starts)
	}
	if word := changingWord(words, verbs); word != "" && !checksCode(name) {
		r.changeProduction(strings.TrimSuffix(name+" "+word, " "+stem), aim)
	} else if checksCode(name) || slices.Contains(words, "test") {
		r.aimTests(name)
	}
}

// aimTests records tests that are given production's database, since they empty its tables.
func (r Runner) aimTests(program string) {
	for name, v := range r.Exported() {
		if _, isDatabase := firstMatch("*DATABASE*|DB_*|*_DB_*|PG*|MONGO*|*DSN", name); isDatabase {
			r.changeProduction(program, process.Aim{Name: r.productionIn(v.Text)})
		}
	}
}

// aimCall records a change to production by a program of the table.
func aimCall(c *Call) {
	switch {
	case c.Has("help"), c.Has("dry"), c.Has("judged") && c.Has("tasks"):
	case c.Has("tasks"):
		c.runByWords(c.program(), c.args)
	case c.Has("tests"):
		c.aimTests(c.Name)
	case c.Has("chooses"):
		// To leave production's namespace is not to leave its cluster.
		if name := c.productionIn(value.Join("/", c.Operands...).Text); name != "" || c.Name != "kubens" && !c.Has("none") {
			c.Chosen = &process.Aim{Name: name, Direct: true}
		}
	case c.Has("service"):
		if !c.Has("explains") {
			c.handedOver(c.Name, c.ownArgs())
		}
		aim := serviceAim(c)
		aimService(c, aim)
		if aim.Name != "" && c.Has("kubernetes") {
			c.output |= value.Production
		}
	case c.Has("engine"):
		where := slices.Concat(c.Values("context"), c.Lookup("DOCKER_HOST"), c.Lookup("DOCKER_CONTEXT"))
		if name := c.productionIn(value.Join("/", where...).Text); name != "" || c.Aim.There {
			aimService(c, process.Aim{Name: cmp.Or(name, c.Aim.Name)})
		}
	case c.Aim.There && !c.Has("complete"):
		aimService(c, c.Aim)
	}
}

func aimService(c *Call, aim process.Aim) {
	own := c.ownArgs()
	if aim.Name == "" || onlyTries(own) {
		return
	}
	words := subcommands(own)
	word := changingWord(words, deployVerbs+" "+changeVerbs)
	switch {
	case c.Has("changes"), c.Aim.There && slices.Contains(words, "pull"):
		c.changeProduction(c.Name, aim)
	case word == "", c.tail > 0, wordlist.Has(copyVerbs, word) && downloads(own):
	default:
		c.changeProduction(c.program()+" "+word, aim)
	}
}

// downloads reports a copy whose source is remote and whose destination is not.
func downloads(args []value.Value) bool {
	first := value.Index(args, func(text string) bool { return strings.Contains(text, ":") })
	return first >= 0 && first+1 < len(args) && !strings.Contains(args[first+1].Text, ":") &&
		(args[first+1].Text == "-" || !strings.HasPrefix(args[first+1].Text, "-"))
}

// serviceAim adds what a service's client is aimed at without being told: its folder, or an earlier choice.
func serviceAim(c *Call) process.Aim {
	aim := c.aimOf(c.ownArgs())
	told := value.Index(c.args, func(text string) bool { return wordlist.HasPrefixOf("--context --kube --profile", text) })
	switch {
	case aim.Name != "", told >= 0, c.Remote:
		return aim
	case c.Has("kubernetes") && c.Stdin.Is(value.Production):
		return process.Aim{Name: "production's manifests"}
	case c.Chosen != nil:
		return *c.Chosen
	case c.Has("kubernetes") && !c.IsSet("KUBECONFIG"):
		_, rest, _ := strings.Cut("\n"+smallFile(c, filepath.Join(c.Files.Home, ".kube", "config")), "\ncurrent-context:")
		line, _, _ := strings.Cut(rest, "\n")
		aim.Name = c.productionIn(strings.Trim(line, " \r\"'"))
	case c.Has("terraform") && !c.IsSet("TF_WORKSPACE"):
		workspace, _ := c.onDisk(value.Of(".terraform/environment"))
		aim.Name = c.productionIn(strings.TrimSpace(workspace))
	}
	for _, f := range c.Folders {
		if inside, err := filepath.Rel(c.projectRoot(), f.Resolved); err == nil {
			aim.Name = cmp.Or(aim.Name, c.productionIn(filepath.ToSlash(inside)))
		}
	}
	return aim
}

// aimStore records a write to a database that the client's options or variables name.
func aimStore(c *Call) {
	named := slices.Concat(c.Values("server"), c.Values("db"), c.Values("profile"))
	if len(c.Operands) > 0 && !c.Has("commands") {
		named = append(named, c.Operands[0])
	}
	var words []value.Value
	for _, v := range named {
		for word := range strings.FieldsSeq(v.Text) { // as in host=… dbname=…
			words = append(words, v.With(word))
		}
	}
	c.changeProduction(c.Name, c.aimOf(words))
}

// asksOnly reports a request that has a body only because it is a search or a GraphQL query.
func asksOnly(c *Call, url value.Value) bool {
	address, _, _ := strings.Cut(url.Text, "?")
	mutates := value.Index(c.args, func(text string) bool { return strings.Contains(text, "mutation") }) >= 0
	return says(path.Base(address), "search query count graphql") && !mutates
}

// aimPush records a push to a remote or a branch that is named for production, which deploys.
func aimPush(c *Call) {
	for _, operand := range c.Operands {
		name := operand.Text[strings.LastIndexByte(operand.Text, ':')+1:]
		if wordlist.Has("prod production", name) || c.Files.IsProduction != nil && c.Files.IsProduction(name) {
			c.changeProduction(c.Name, process.Aim{Name: name})
		}
	}
}
