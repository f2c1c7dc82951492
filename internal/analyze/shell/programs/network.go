package programs

import (
	"net"
	"path"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/shell/process"
	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/analyze/urls"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// authority returns the host and port of a URL or of USER@HOST, and whether they are known.
func authority(v value.Value) (string, bool) {
	text := v.Text
	if _, rest, ok := strings.Cut(text, "://"); ok {
		text = rest
	}
	if end := strings.IndexAny(text, "/?#"); end >= 0 {
		text = text[:end]
	}
	name := text[strings.LastIndexByte(text, '@')+1:]
	address, _, _ := strings.Cut(name, "]")
	unknown := v.UnknownStart() || v.Is(value.Unknown) && strings.Contains(text, "$") || v.With(address).HasNumber()
	return name, !unknown
}

// Connect records a connection to a host, or to the host of a URL. A local socket is no host.
// port applies where the name has none.
func (r Runner) Connect(to value.Value, port string) {
	name, known := authority(to)
	switch {
	case !known:
		r.Add(operation.UnknownHost, name)
		return
	case name == "":
		return
	case strings.Count(name, ":") > 1 && !strings.HasPrefix(name, "["):
		name = "[" + name + "]"
	}
	if _, _, err := net.SplitHostPort(name); err != nil && port != "" && strings.Trim(port, "0123456789") == "" {
		name += ":" + port
	}
	r.Spend(process.Step)
	op, err := urls.Host(name)
	r.AddAll([]operation.Operation{op}, err)
}

func host(c *Call, name value.Value) {
	port := c.Last("port", "")
	if c.Has("portafter") && len(c.Operands) > 1 {
		port = c.Operands[1]
	}
	if !strings.HasPrefix(name.Text, "/") {
		c.output |= value.Downloaded
	}
	c.Amend(func() { c.Connect(name, port.Text) }, func(op *operation.Operation) {
		if c.Has("probe") && op.Verb == operation.NetworkOutbound { // it sends even less than a GET
			op.Link, op.Extras = "tcp://"+op.Target, true
		}
	})
}

// reroute handles an option that sends a connection elsewhere than the command says.
func reroute(c *Call, to value.Value) { c.Add(operation.UnknownHost, to.Text) }

// request reports an HTTP request. A URL without a scheme is http.
func request(c *Call, method string, url value.Value) {
	if len(url.Text) > 5 && strings.EqualFold(url.Text[:5], "file:") {
		name := strings.TrimPrefix(strings.TrimPrefix(url.Text[5:], "//"), "localhost")
		if strings.ContainsAny(name, "%{[") {
			c.Add(operation.RunUnknown, url.Text)
		}
		if method == "PUT" {
			c.Write(url.With(name))
		} else {
			c.Read(url.With(name))
		}
		return
	}
	if method == "POST" && deletion(c, url) != "" {
		request(c, "DELETE", url)
	}
	name, known := authority(url)
	if wordlist.Has("POST PUT PATCH DELETE", method) && urls.ZoneOf(name) != urls.Loopback && !asksOnly(c, url) {
		c.changeProduction(c.Name+" "+method, process.Aim{Name: c.productionIn(name)})
	}
	if wipe := storeWipe(c, method, name, url); wipe != "" {
		c.Add(operation.Destroy, c.Name+" "+wipe)
	}
	if !known {
		c.Add(operation.UnknownHost, name)
		return
	}
	if !strings.Contains(url.Text, "://") {
		url.Text = "http://" + url.Text
	}
	c.Spend(process.Step)
	c.Amend(func() { c.AddAll(urls.Analyze(method, url.Text)) }, func(op *operation.Operation) {
		// Only a request whose whole URL is known, and that has no body, merely fetches a link.
		if url.Is(value.Unknown|value.Numbered) || c.Has("post") || c.Has("put") || c.Has("query") {
			op.Link = ""
		}
		op.Extras = op.Link != "" && (c.Has("extras") || !c.Has("plain"))
	})
}

// fetch handles curl and wget.
func fetch(c *Call) {
	c.output |= value.Downloaded
	method := "GET"
	switch {
	case c.Has("put"):
		method = "PUT"
	case c.Has("post") && !c.Has("get"):
		method = "POST"
	}
	// With --next, one run makes requests of several methods.
	methods := []string{method}
	for _, given := range c.Values("method") {
		if given.Is(value.Unknown) {
			given.Text = "POST"
		}
		methods = append(methods, strings.ToUpper(given.Text))
	}
	if len(methods) > 1 && !c.Has("next") {
		methods = methods[len(methods)-1:]
	}
	save := func(name value.Value) {
		if c.Has("into") && !strings.HasPrefix(name.Text, "/") {
			name = value.Join("/", c.Last("into", "."), name)
		}
		c.Write(name)
		c.Store(name, value.Output(value.Downloaded), false)
	}
	for _, url := range slices.Concat(c.Values("url"), c.Operands) {
		for _, method := range methods {
			request(c, method, url)
		}
		if c.Has("save") || c.Name != "curl" && !c.Has("output") && !c.Has("spider") {
			name, _, _ := strings.Cut(url.Text, "?")
			file := url.With(path.Base(name))
			if !strings.Contains(file.Text, "$") {
				file.Marks &= value.Numbered
			}
			save(file)
		}
	}
	for _, name := range c.Values("output") {
		if name.Text != "-" {
			save(name)
		}
	}
}

// writeOut handles curl's format, in which %output{FILE} sends the rest to a file.
func writeOut(c *Call, format value.Value) {
	upload(c, format)
	if name, ok := strings.CutPrefix(format.Text, "@"); ok {
		format, _ = c.Written(format.With(name))
		if name == "-" {
			format = c.Content()
		}
	}
	for _, rest := range strings.Split(format.Text, "%output{")[1:] {
		name, _, _ := strings.Cut(strings.TrimPrefix(rest, ">>"), "}")
		c.Write(format.With(name))
	}
}

// upload handles curl's ways of naming a file in a value: @FILE, NAME=@FILE, NAME=<FILE and NAME@FILE.
func upload(c *Call, v value.Value) {
	inKey := func(r rune) bool { return isNameRune(r) || strings.ContainsRune("-.[]", r) }
	rest := strings.TrimPrefix(strings.TrimLeftFunc(v.Text, inKey), "=")
	if wordlist.HasPrefixOf("@ <", rest) && !strings.HasPrefix(v.Text, "<") {
		name, _, _ := strings.Cut(rest[1:], ";")
		read(c, v.With(strings.Trim(name, `"`)))
	}
}

// httpie handles [METHOD] URL ITEMS….
func httpie(c *Call) {
	c.output |= value.Downloaded
	operands, method := c.Operands, ""
	if len(operands) > 1 && wordlist.Has("GET HEAD POST PUT PATCH DELETE OPTIONS", strings.ToUpper(operands[0].Text)) {
		method, operands = strings.ToUpper(operands[0].Text), operands[1:]
	}
	if len(operands) == 0 {
		return
	}
	for _, item := range operands[1:] {
		upload(c, item)
		if method == "" && strings.ContainsAny(item.Text, "=@") && !strings.Contains(item.Text, "==") {
			method = "POST"
		}
	}
	url := operands[0]
	if strings.HasPrefix(url.Text, ":") {
		url.Text = "localhost" + url.Text
	}
	request(c, method, url)
}

func socatAddress(c *Call, address value.Value) {
	kind, rest, found := strings.Cut(address.Text, ":")
	rest, _, _ = strings.Cut(rest, ",")
	if found {
		c.applyKey("%socat", strings.ToLower(kind), address.With(rest), address)
	} else {
		c.Argument(address)
	}
}

// remoteShell handles the command that ssh gives to the other machine's shell.
func remoteShell(c *Call, command []value.Value) {
	switch {
	case len(c.Operands) == 0, c.Has("idle"):
	case len(command) == 0:
		scriptInput(c, func(text value.Value) { remoteScript(c, text) })
	default:
		c.Looking(func() { remoteScript(c, value.Join(" ", command...)) })
	}
}

// sshSetting handles -o KEY=VALUE.
func sshSetting(c *Call, v value.Value) {
	text := strings.TrimSpace(v.Text)
	rest := strings.TrimLeftFunc(text, func(r rune) bool { return r == '$' || isNameRune(r) })
	c.applyKey("%ssh", strings.ToLower(text[:len(text)-len(rest)]), v.With(strings.TrimLeft(rest, " =")))
}
