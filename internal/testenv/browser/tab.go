package browser

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// A Tab is one page. Its methods wait for what they need, and fail the test if that never comes.
type Tab struct {
	t *testing.T
	*connection
	id string
}

// In returns the tab for use in a subtest.
func (b Tab) In(t *testing.T) Tab { return Tab{t, b.connection, b.id} }

// Another opens a further tab of the same browser, in a window of its own so that both stay visible.
func (b Tab) Another() Tab {
	b.id = b.do("browsingContext.create", object{"type": "window"}).Get("context").Str
	b.Resize(1280, 900)
	return b
}

// Close closes the tab.
func (b Tab) Close() { b.do("browsingContext.close", object{"context": b.id}) }

func (b Tab) do(method string, params object) gjson.Result {
	b.t.Helper()
	result, err := b.send(method, params)
	check(b.t, err)
	return result
}

// Resize sets the size of the viewport.
func (b Tab) Resize(width, height int) {
	b.do("browsingContext.setViewport", object{"context": b.id, "viewport": object{"width": width, "height": height}})
}

// Open goes to an address, which may be a fragment alone.
func (b Tab) Open(address string) {
	b.t.Helper()
	if strings.HasPrefix(address, "#") {
		b.Eval(fmt.Sprintf("location.hash = %q", address))
		return
	}
	b.do("browsingContext.navigate", object{"context": b.id, "url": address, "wait": "complete"})
}

// Reload loads the page anew.
func (b Tab) Reload() { b.do("browsingContext.reload", object{"context": b.id, "wait": "complete"}) }

func (b Tab) evaluate(expression string) (string, error) {
	result, err := b.send("script.evaluate", object{
		"expression": "Promise.resolve(" + expression + ").then(String)", "target": object{"context": b.id}, "awaitPromise": true,
	})
	if failure := result.Get("exceptionDetails.text"); failure.Exists() {
		err = errors.New(failure.Str)
	}
	return result.Get("result.value").Str, err
}

// Eval returns an expression's value as text.
func (b Tab) Eval(expression string) string {
	b.t.Helper()
	value, err := b.evaluate(expression)
	check(b.t, err)
	return value
}

// Await waits until an expression has a true value, also across a page load, and returns that.
func (b Tab) Await(condition string) string {
	b.t.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(40 * time.Millisecond) {
		if value, _ := b.evaluate("(" + condition + ") || ''"); value != "" {
			return value
		}
	}
	b.t.Fatalf("never true: %s\nThe page says:\n%.3000s", condition, b.Eval("document.body.innerText"))
	return ""
}

func visible(selector, text string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].find((e) => e.checkVisibility() && e.innerText.includes(%q))", selector, text)
}

// See waits for a visible element that holds a text.
func (b Tab) See(selector, text string) {
	b.t.Helper()
	b.Await(visible(selector, text))
}

// Click presses the first visible element that a selector finds, once it is enabled and nothing lies over it.
func (b Tab) Click(selector string) {
	b.t.Helper()
	const middle = `((e) => {
		const middle = ({ x, y, width, height }) => [Math.round(x + width / 2), Math.round(y + height / 2)];
		const reachable = () => e.contains(document.elementFromPoint(...middle(e.getBoundingClientRect())));
		if (!reachable()) e.scrollIntoView({ block: "center" });
		return reachable() && JSON.stringify(middle(e.getBoundingClientRect()));
	})(%s)`
	place := gjson.Parse(b.Await(fmt.Sprintf(middle, visible(selector+":not(:disabled)", ""))))
	b.ClickAt(int(place.Get("0").Int()), int(place.Get("1").Int()))
}

// ClickAt presses whatever is at a point of the viewport.
func (b Tab) ClickAt(x, y int) {
	b.t.Helper()
	b.perform("pointer", object{"type": "pointerMove", "x": x, "y": y}, object{"type": "pointerDown", "button": 0}, object{"type": "pointerUp", "button": 0})
}

// Write types at the end of a field.
func (b Tab) Write(selector, text string) {
	b.t.Helper()
	b.Await(fmt.Sprintf("((e) => (e.focus(), e === document.activeElement))(%s)", visible(selector, "")))
	b.Type(text)
}

// Type presses keys. \r is Enter.
func (b Tab) Type(text string) {
	b.t.Helper()
	var keys []object
	for _, key := range strings.NewReplacer("\r", "\ue006", "\t", "\ue004").Replace(text) {
		keys = append(keys, object{"type": "keyDown", "value": string(key)}, object{"type": "keyUp", "value": string(key)})
	}
	b.perform("key", keys...)
}

// Set gives a field a value at once, as pasting or choosing does.
func (b Tab) Set(selector, value string) {
	b.t.Helper()
	const set = `((e) => (e.value = %q, ["input", "change"].map((name) => e.dispatchEvent(new Event(name, { bubbles: true })))))(%s)`
	b.Await(fmt.Sprintf(set, value, visible(selector, "")))
}

func (b Tab) perform(device string, actions ...object) {
	b.t.Helper()
	b.do("input.performActions", object{"context": b.id, "actions": []object{{"type": device, "id": device, "actions": actions}}})
}

// DownloadTo names the folder in which downloads are saved.
func (b Tab) DownloadTo(folder string) {
	b.t.Helper()
	b.do("browser.setDownloadBehavior", object{"downloadBehavior": object{"type": "allowed", "destinationFolder": folder}})
}

// Save writes a picture of the viewport.
func (b Tab) Save(file string) {
	b.t.Helper()
	picture, err := base64.StdEncoding.DecodeString(b.do("browsingContext.captureScreenshot", object{"context": b.id}).Get("data").Str)
	check(b.t, errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, picture, 0o644)))
}
