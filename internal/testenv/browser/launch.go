// Package browser drives headless Chromium and Firefox by the one protocol that both speak, WebDriver BiDi.
package browser

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/testenv"
)

// Each runs a test in a new tab of each browser.
func Each(t *testing.T, test func(*testing.T, Tab)) {
	t.Run("chromium", func(t *testing.T) { test(t, Chromium(t)) })
	t.Run("firefox", func(t *testing.T) { test(t, Firefox(t)) })
}

// Chromium starts that browser for the length of a test.
func Chromium(t *testing.T) Tab {
	program, home := find(t, "chromium"), t.TempDir()
	driver := "http://127.0.0.1:" + start(t, home, `started successfully on port (\d+)`, find(t, "chromedriver"), "--port=0")
	flags := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--disable-component-update", "--accept-lang=en-US", "--hide-scrollbars",
		"--user-data-dir=" + filepath.Join(home, "profile"), "--proxy-server=" + deadEnd(t),
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox")
	}
	capabilities := object{"webSocketUrl": true, "goog:chromeOptions": object{"binary": program, "args": flags}}
	session := ask(t, http.MethodPost, driver+"/session", object{"capabilities": object{"alwaysMatch": capabilities}})
	t.Cleanup(func() { ask(t, http.MethodDelete, driver+"/session/"+session.Get("sessionId").Str, object{}) })
	return connect(t, session.Get("capabilities.webSocketUrl").Str).firstTab(t)
}

// Firefox starts that browser for the length of a test.
func Firefox(t *testing.T) Tab {
	program, home := find(t, "firefox-esr"), t.TempDir()
	const preferences = `user_pref("network.proxy.type", 2);
user_pref("network.proxy.autoconfig_url", "data:,function FindProxyForURL() { return 'PROXY %s'; }");
user_pref("network.proxy.failover_direct", false);
user_pref("network.proxy.allow_bypass", false);
user_pref("network.dns.disabled", true);
user_pref("intl.accept_languages", "en-US");
`
	check(t, os.WriteFile(filepath.Join(home, "user.js"), fmt.Appendf(nil, preferences, deadEnd(t)), 0o600))
	address := start(t, home, `BiDi listening on (ws://\S+)`, program, "--headless", "--no-remote", "--profile", home, "--remote-debugging-port=0")
	c := connect(t, address+"/session")
	_, err := c.send("session.new", object{"capabilities": object{}})
	check(t, err)
	t.Cleanup(func() { _, _ = c.send("browser.close", object{}) }) // it may hang up before it answers
	return c.firstTab(t)
}

func find(t *testing.T, name string) string {
	if testing.Short() {
		t.Skip("drives a browser")
	}
	program, err := exec.LookPath(name)
	if err != nil {
		testenv.Missing(t, name+" is not on PATH")
	}
	return program
}

// deadEnd is a proxy that refuses all that a browser wants of other machines. Browsers reach loopback without it.
func deadEnd(t *testing.T) (address string) {
	proxy := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(proxy.Close)
	return proxy.Listener.Addr().String()
}

// start runs a program in a scratch home, and returns what a pattern's group first matches in its output.
func start(t *testing.T, home, pattern, program string, arguments ...string) string {
	output, sink := io.Pipe()
	process := exec.Command(program, arguments...)
	process.Env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "TZ=" + os.Getenv("TZ")}
	process.Stdout, process.Stderr, process.WaitDelay = sink, sink, patience
	check(t, process.Start())
	ended := make(chan struct{})
	go func() {
		_ = sink.CloseWithError(process.Wait()) // which also waits for the children that share its output
		close(ended)
	}()
	t.Cleanup(func() {
		_ = process.Process.Signal(os.Interrupt) // it may have ended already
		<-ended
	})
	defer func() { go func() { _, _ = io.Copy(io.Discard, output) }() }()
	var said bytes.Buffer
	for lines := bufio.NewScanner(io.TeeReader(output, &said)); lines.Scan(); {
		if match := regexp.MustCompile(pattern).FindStringSubmatch(lines.Text()); match != nil {
			return match[1]
		}
	}
	t.Fatalf("%s didn't start: %s", program, &said)
	return ""
}

// ask makes a request of chromedriver.
func ask(t *testing.T, method, address string, in object) gjson.Result {
	body, err := json.Marshal(in)
	check(t, err)
	request, err := http.NewRequest(method, address, bytes.NewReader(body))
	check(t, err)
	response, err := (&http.Client{Timeout: patience}).Do(request)
	check(t, err)
	defer func() { _ = response.Body.Close() }()
	body, err = io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("chromedriver answered %s (%v)", body, err)
	}
	return gjson.GetBytes(body, "value")
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
