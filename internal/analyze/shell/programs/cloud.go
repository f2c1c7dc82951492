package programs

import (
	"slices"
	"strings"
	"unicode"

	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// cloud handles the many subcommands of a cloud's client by the verbs that they are named with.
func cloud(c *Call) {
	c.Arguments(c.Operands)
	// Only aws takes a last word "help" for a request. Elsewhere, or after an option, it is a name.
	help := strings.HasPrefix(c.Name, "aws") && !c.Has("unlisted") && len(c.Operands) > 0
	if c.Has("dry") || c.Has("explains") || help && c.Operands[len(c.Operands)-1].Text == "help" {
		return
	}
	if len(c.Operands) > 0 && c.Operands[0].Text == "run" {
		c.runWrapped(c.args)
	}
	for _, word := range c.Operands[:min(len(c.Operands), 8)] {
		verb := verbOf(word.Text)
		if wordlist.Has("list ls describe get show view create new read invoke checkout help", verb) {
			break
		}
		const destroys = "delete destroy terminate purge remove rm rb deregister deallocate drop reset wipe " +
			"truncate rebuild reimage undefine uninstall"
		if wordlist.Has(destroys, verb) || word.Text == "schedule-key-deletion" {
			c.Add(operation.Destroy, c.Name+" "+word.Text)
			return
		}
	}
	if c.Has("delete") {
		c.Add(operation.Destroy, c.Name)
	}
}

// verbOf returns the verb in a subcommand such as apps:destroy, delete-bucket or DeleteInstance.
func verbOf(subcommand string) string {
	verb := subcommand[strings.LastIndexByte(subcommand, ':')+1:]
	for prefix := range strings.FieldsSeq("batch- bulk- admin-") {
		verb = strings.TrimPrefix(verb, prefix)
	}
	startsWord := func(r rune) bool { return r == '-' || unicode.IsUpper(r) }
	if i := strings.IndexFunc(verb[min(1, len(verb)):], startsWord); i >= 0 {
		verb = verb[:i+1]
	}
	return strings.ToLower(verb)
}

// github finds the requests of gh api that delete something, or change a repository's settings or who may use it.
func github(c *Call) {
	method := strings.ToUpper(c.Last("method", "GET").Text)
	setting := func(part string) bool {
		return wordlist.Has("collaborators keys secrets hooks protection rulesets transfer refs", part)
	}
	for _, endpoint := range c.Operands {
		if endpoint.Text == "graphql" {
			if field := deletion(c, endpoint); field != "" {
				c.Add(operation.Destroy, c.Name+" "+field)
			}
		}
		parts := strings.Split(strings.Trim(endpoint.Text, "/"), "/")
		settings := len(parts) == 3 && parts[0] == "repos" || slices.ContainsFunc(parts, setting)
		if method == "DELETE" || method != "GET" && settings {
			c.Add(operation.Destroy, c.Name+" "+method+" "+endpoint.Text)
		}
	}
}
