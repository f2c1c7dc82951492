package programs

import (
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/shell/process"
	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/analyze/sql"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/wordlist"
)

func dialectOf(c *Call) sql.Dialect {
	switch {
	case c.Has("sqlite"):
		return sql.SQLite
	case c.Has("mysql"):
		return sql.MySQL
	}
	return sql.Postgres
}

// database handles a database's name, which may be a URL or a list of settings with a host.
func database(c *Call, v value.Value) {
	if strings.Contains(v.Text, "://") {
		host(c, v)
	}
	for setting := range strings.FieldsFuncSeq(v.Text, func(r rune) bool { return r == ' ' || r == '?' || r == '&' }) {
		if key, name, _ := strings.Cut(setting, "="); key == "host" || key == "hostaddr" {
			host(c, v.With(name))
		}
	}
}

// sqlClient handles the SQL that comes from standard input, or from a file that this command wrote.
func sqlClient(c *Call) {
	files := c.Values("file")
	given := c.Has("sql") || c.Has("info") || c.Has("sqlite") && len(c.Operands) > 1
	if slices.ContainsFunc(files, standardInput) || len(files) == 0 && !given {
		switch {
		case !c.Stdin.Redirected:
			c.Add(operation.RunInteractive, c.Name)
		case c.Stdin.File:
			files = append(files, c.Stdin.Value)
		default:
			sqlScript(c, c.Stdin.Value)
		}
	}
	for _, file := range files {
		if content, ok := c.Written(file); ok {
			sqlScript(c, content)
		} else if !standardInput(file) {
			sqlFile(c, file)
		}
	}
}

// sqlScript gives a client's script to the SQL analyser, less the lines that the client handles itself.
func sqlScript(c *Call, script value.Value) {
	var statements strings.Builder
	quoted := false // a string or comment may be open
	for line := range strings.Lines(script.Text) {
		trimmed := strings.TrimSpace(line)
		first, _, _ := strings.Cut(trimmed, " ")
		if strings.HasPrefix(first, ".") && c.Has("sqlite") || strings.HasPrefix(first, `\`) ||
			c.Has("mysql") && wordlist.Has("system source pager tee", strings.ToLower(first)) {
			line = clientCommand(c, script.With(trimmed))
			// Inside a string the line is no command, and what follows a quote in it is SQL.
			if quoted && strings.ContainsAny(trimmed, `'"$*`+"`") {
				c.Add(operation.RunUnparsed, c.Name+" "+trimmed)
			}
		} else if before, command, ok := strings.Cut(line, `\!`); ok {
			c.Script(script.With(command))
			line = before + "\n"
		} else if ended, ok := strings.CutSuffix(strings.TrimSuffix(trimmed, ";"), `\G`); ok {
			line = ended + ";\n"
		}
		statements.WriteString(line)
		quoted = quoted || strings.ContainsAny(line, `'"$/`+"`")
	}
	text := statements.String()
	if strings.Trim(text, " \t\r\n;") == "" {
		return
	}
	c.Spend(process.Step + 16*len(text))
	if script.Is(value.Unknown) {
		text = strings.NewReplacer(value.SomeOutput, "_", "$", "_").Replace(text) // an unknown part passes for a name
	}
	ops, err := sql.AnalyzeScript(dialectOf(c), text)
	if script.Is(value.Unknown) && (err != nil || operation.Any(ops, operation.DatabaseUnparsed)) {
		c.RunUnknown(script)
		return
	}
	for i := range ops {
		ops[i].Local = isLocalClient(c)
	}
	c.AddAll(ops, err)
	if operation.Any(ops, operation.DatabaseWrite) {
		aimStore(c)
	}
}

// isLocalClient reports that nothing but a host on its command line could lead a client off this machine.
func isLocalClient(c *Call) bool {
	const variables = "PGHOST PGHOSTADDR PGSERVICE PGDATABASE MYSQL_HOST MYSQL_HOME"
	hidden := func(v value.Value) bool { return v.Is(value.Unknown) || strings.Contains(v.Text, "service=") }
	names := slices.Concat(c.Operands[:min(len(c.Operands), 1)], c.Values("db"))
	return !c.Has("profile") && !slices.ContainsFunc(names, hidden) &&
		!slices.ContainsFunc(strings.Fields(variables), c.IsSet)
}

// clientCommand handles a line such as .tables or \i FILE, and returns the SQL in it.
func clientCommand(c *Call, line value.Value) string {
	if command, ok := strings.CutPrefix(line.Text, `\!`); ok {
		c.Script(line.With(command))
		return "\n"
	}
	name, rest, _ := strings.Cut(line.Text, " ")
	words := strings.Fields(rest)
	file := line.With("")
	if i := slices.IndexFunc(words, func(word string) bool { return word[0] != '-' }); i >= 0 {
		file.Text = strings.Trim(words[i], `'";`)
	}
	switch {
	case strings.ContainsAny(rest, "|`\\"):
		c.Add(operation.RunUnknown, c.Name+" "+line.Text)
	case name == `\copy`:
		return clientCopy(c, line.With(rest))
	default:
		c.applyKey("%sql", strings.TrimSuffix(name, ";"), file, line.With(rest))
	}
	return "\n"
}

// importedTable handles the arguments of SQLite's .import, the last of which is a table.
func importedTable(c *Call, arguments value.Value) {
	c.Add(operation.DatabaseWrite, arguments.Text[strings.LastIndexByte(arguments.Text, ' ')+1:])
}

// clientCopy turns psql's \copy, whose file is the client's, into a COPY from or to the client.
func clientCopy(c *Call, arguments value.Value) string {
	words := strings.Fields(arguments.Text)
	for i := len(words) - 2; i > 0; i-- {
		direction, file := strings.ToLower(words[i]), strings.Trim(words[i+1], `';`)
		if direction != "from" && direction != "to" {
			continue
		}
		use, stream := c.Read, "stdin"
		if direction == "to" {
			use, stream = c.Write, "stdout"
		}
		if strings.EqualFold(file, "program") {
			break
		}
		if !strings.EqualFold(file, stream) {
			use(arguments.With(file))
		}
		return "copy " + strings.Join(words[:i+1], " ") + " " + stream + ";\n"
	}
	c.Add(operation.RunUnknown, `psql \copy `+arguments.Text)
	return "\n"
}

// noSQL finds the commands of Redis and MongoDB that empty or stop a store.
func noSQL(c *Call) {
	commands := slices.Concat(c.Operands[:min(len(c.Operands), 1)], c.Values("code"))
	for _, operand := range c.Operands {
		if strings.HasSuffix(operand.Text, ".js") {
			text, _ := c.onDisk(operand)
			c.wipesInCode(c.Name, text)
		}
	}
	if c.Stdin.Redirected {
		commands = append(commands, c.Content())
	}
	for _, command := range commands {
		database(c, command)
		const writes = "set setex mset del unlink expire hset hdel lpush rpush lpop rpop sadd srem zadd zrem incr decr rename"
		if wordlist.Has(writes, strings.ToLower(command.Text)) || changesRecords(command.Text) {
			aimStore(c)
		}
		text := strings.Join(strings.Fields(strings.ToLower(command.Text)), "")
		const verbs = "flushall flushdb shutdown dropdatabase .drop() deletemany({}) deletemany() remove({}) updatemany({},"
		for verb := range strings.FieldsSeq(verbs) {
			if strings.Contains(text, verb) {
				c.Add(operation.Destroy, c.Name+" "+verb)
			}
		}
	}
	listed := len(c.Operands) > 1 && c.Operands[1].Is(value.Listed)
	if listed && wordlist.Has("del unlink", strings.ToLower(c.Operands[0].Text)) {
		c.Add(operation.Destroy, c.Name+" del")
	}
}
