package powershell

import (
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// action returns the code for a word of cmdlets.txt.
func action(name string) func(*call) values {
	return map[string]func(*call) values{
		// Files
		"children": children, "items": items, "search": search, "new": newItem, "rename": rename, "read": read,
		"enter": enter, "push": push, "pop": pop, "resolve": resolve, "join": joinPath,
		// Programs
		"start": startProcess, "evaluate": invoke, "processes": processes, "opaque": opaque,
		"destroy": does(operation.Destroy), "secret": does(operation.ReadSecret),
		// Values
		"compute": compute, "map": mapItems, "select": selectItems, "filter": filter, "echo": echo,
		"construct": construct, "date": date,
	}[name]
}

func (c *call) everything() values { return slices.Concat(flatten(c.args), c.input) }

func compute(c *call) values { return computed(c.everything()...) }
func echo(c *call) values    { return c.everything() }

func filter(c *call) values {
	if c.input == nil {
		return compute(c)
	}
	return varied(c.input)
}

// read handles a cmdlet that changes nothing, any of whose arguments may name a file.
func read(c *call) values {
	for _, arg := range c.everything() {
		c.Arguments(c.files(arg))
	}
	return compute(c)
}

// opaque handles a cmdlet that runs the project's own code, as a program does.
func opaque(c *call) values {
	c.Opaque = true
	for _, arg := range c.everything() {
		if content, written := c.Written(c.file(arg)); written {
			c.script(content)
		}
	}
	return read(c)
}

func does(verb operation.Verb) func(*call) values {
	return func(c *call) values {
		c.Add(verb, c.name)
		return opaque(c)
	}
}

// mapItems handles ForEach-Object. A name in place of a block may be a method's, such as Delete.
func mapItems(c *call) values {
	const properties = "fullname name basename extension path line linenumber length count value matches groups id " +
		"owningprocess directoryname source version content statuscode"
	var output values
	for _, arg := range c.args {
		name := strings.ToLower(c.text(arg.object).Text)
		switch {
		case arg.block:
			output = arg.object
		case len(arg.object) == 0:
		case wordlist.Has(properties, name), wordlist.Has(harmlessMethods, name):
			return member(c.input, name)
		default:
			return c.unmodelled("ForEach-Object "+name, c.everything())
		}
	}
	return output
}

func selectItems(c *call) values {
	switch input := c.given["InputObject"]; {
	case c.has("ExpandProperty"):
		return varied(member(input, c.text(c.given["ExpandProperty"]).Text))
	case value.MarksOf(c.given["Property"]).Is(value.Unknown): // a property that is worked out may be another path
		return compute(c)
	default:
		return varied(input)
	}
}

func construct(c *call) values {
	name := strings.TrimSuffix(strings.TrimPrefix(c.text(c.given["TypeName"]).Text, "["), "]")
	return computed(c.cast("["+name+"]", slices.Concat(c.given["ArgumentList"], c.given["Property"]))...)
}

// date is a number where its format has only numbers and separators that may stand in a file's name.
func date(c *call) values {
	if format := c.text(c.given["Format"]); format.Text != "" && strings.Trim(format.Text, "yMdHhmsf-_") == "" {
		return values{value.Number()}
	}
	return computed()
}

func invoke(c *call) values { return c.script(c.join("\n", c.given["Command"])) }

func processes(c *call) values {
	if !c.has("Name") {
		return c.program(values{value.Of("ps")}, nil)
	}
	return c.program(values{value.Of("pgrep"), c.join("|", c.given["Name"])}, nil)
}

func startProcess(c *call) values {
	if c.has("Verb") {
		c.Add(operation.Sudo, c.name)
	}
	var input values
	for _, name := range c.given["RedirectStandardInput"] {
		c.Read(name)
		input = values{c.ContentOf(name)}
	}
	for _, name := range slices.Concat(c.given["RedirectStandardOutput"], c.given["RedirectStandardError"]) {
		c.Write(name)
	}
	c.Subshell(func() {
		if c.has("WorkingDirectory") {
			c.ChangeFolder(c.text(c.given["WorkingDirectory"]), false)
		}
		if name := c.text(c.given["FilePath"]); matches("http*://*", name.Text) { // it opens a browser
			c.program(values{value.Of("curl"), name}, nil)
		} else {
			c.launch(name, c.split(c.join(" ", c.given["ArgumentList"])), input)
		}
	})
	return computed()
}
