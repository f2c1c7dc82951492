package powershell

import (
	_ "embed"
	"slices"
	"strings"
	"unicode"

	"github.com/trilock-project/trilock/internal/analyze/shell/programs"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// tableText starts with a description of its format.
//
//go:embed cmdlets.txt
var tableText string

// A cmdlet is an entry of the table.
type cmdlet struct {
	name       string
	parameters []parameter
	forms      [][]string
}

type parameter struct {
	key               string // what the forms call it
	names             []string
	kind              string // none for a switch
	positional, piped bool
}

// common are the parameters that every cmdlet has.
const common = "-ErrorAction|ea=text -WarningAction|wa=text -InformationAction|infa=text -ProgressAction|proga=text " +
	"-ErrorVariable|ev=variable -WarningVariable|wv=variable -InformationVariable|iv=variable -OutVariable|ov=variable " +
	"-PipelineVariable|pv=variable -OutBuffer|ob=text -Verbose|vb -Debug|db -WhatIf|wi -Confirm|cf"

// lookup returns the entry for a name, or nil. The table is short enough to need no index.
func lookup(name string) (found *cmdlet) {
	for line := range strings.Lines(tableText) {
		switch {
		case found != nil && strings.HasPrefix(line, "\t-"):
			found.parameters = append(found.parameters, parseParameters(line)...)
		case found != nil && line[0] == '\t':
			found.forms = append(found.forms, strings.Fields(line))
		case found != nil:
			return found
		case !strings.ContainsAny(line[:1], "\t\n#"):
			names, parameters, _ := strings.Cut(strings.TrimSuffix(line, ":\n"), ": ")
			if full, ok := fullName(names, name); ok {
				found = &cmdlet{name: full, parameters: parseParameters(parameters)}
			}
		}
	}
	return found
}

// fullName finds a name among an entry's. An alias stands for the cmdlet before it.
func fullName(names, name string) (full string, found bool) {
	for pattern := range strings.SplitSeq(names, "|") {
		if strings.Contains(pattern, "*") {
			full = name
		} else if full == "" || strings.ContainsAny(pattern, "-:") {
			full = pattern
		}
		if matches(pattern, name) {
			return full, true
		}
	}
	return "", false
}

// matches compares text, in any letter case, with a pattern in which * stands for anything.
func matches(pattern, text string) bool {
	start, rest, wild := strings.Cut(pattern, "*")
	if !wild {
		return strings.EqualFold(pattern, text)
	}
	if !abbreviates(start, text) {
		return false
	}
	for i := len(start); i <= len(text); i++ {
		if rest == "" || matches(rest, text[i:]) {
			return true
		}
	}
	return false
}

func abbreviates(short, full string) bool {
	return len(short) <= len(full) && strings.EqualFold(short, full[:len(short)])
}

func parseParameters(text string) (parameters []parameter) {
	for word := range strings.FieldsSeq(text) {
		word, named := strings.CutPrefix(word, "-")
		word, piped := strings.CutSuffix(word, "<")
		spellings, kind, _ := strings.Cut(word, "=")
		names := strings.Split(spellings, "|")
		parameters = append(parameters, parameter{names[0], names, kind, !named, piped})
		if kind == "files" {
			parameters = append(parameters, parameter{key: names[0], names: []string{"LiteralPath", "LP", "PSPath"}, kind: "file"})
		}
	}
	return parameters
}

// parameter finds one by its name or the start of it. The cmdlet's own go before the common ones.
func (c *cmdlet) parameter(name string) (_ parameter, found bool) {
	for _, fits := range []func(name, full string) bool{strings.EqualFold, abbreviates} {
		for _, parameters := range [][]parameter{slices.Clone(c.parameters), parseParameters(common)} {
			fitting := slices.DeleteFunc(parameters, func(p parameter) bool {
				return !slices.ContainsFunc(p.names, func(full string) bool { return fits(name, full) })
			})
			if len(fitting) > 0 {
				return fitting[0], len(fitting) == 1
			}
		}
	}
	return parameter{}, false
}

// isCmdlet tells the name of a cmdlet that the table lacks from that of a program, such as docker-compose.
func isCmdlet(name string) bool {
	const (
		verbs = "add approve backup block checkpoint close complete compress connect convert convertfrom convertto copy " +
			"debug deny deploy disconnect dismount edit enable enter exit expand export find grant import initialize install " +
			"invoke join limit lock measure merge mount move new open optimize out protect push read receive register rename " +
			"repair request resize resolve restore resume revoke save search select send set show start submit suspend switch " +
			"sync test trace unblock undo unlock unprotect unpublish update use wait write"
		aliases = "cd.. cd~ clhy cli clp clv cnsn cpp dbp dnsn ebp epal epsn etsn exsn exec icim icm ihy ii ipal ipsn ise iwmi " +
			"lp mount mp nal ncim ndr nmo nsn nv ogv r rbp rcim rcsn rdr rmo rnp rp rsn rv rwmi sal sasv sbp scb scim set " +
			"shcm si sp spsv stz sv swmi"
	)
	lower := strings.ToLower(name)
	verb, _, hyphenated := strings.Cut(lower, "-")
	if !hyphenated || strings.ContainsAny(name, `./\`) || programs.Known(name) {
		return wordlist.Has(aliases, lower)
	}
	return wordlist.Has(verbs, verb) || unicode.IsUpper(rune(name[0]))
}
