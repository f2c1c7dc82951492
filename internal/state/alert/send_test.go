package alert

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/state/audit"
)

var (
	when    = time.Unix(1_800_000_000, 0).UTC()
	hostile = Message{ID: "msg_1", Count: 3, Items: []Item{newItem(audit.Record{Time: when, Severity: audit.Critical, Type: "tampering", Agent: "<!channel>",
		Details: "<at user_id=\"all\"></at> [docs](http://evil.example)\nAnswer: forged"})}}
)

func built(t *testing.T, c Channel, m Message) (*http.Request, gjson.Result) {
	t.Helper()
	c.URL = "https://chat.example/send?access_token=t"
	request, err := c.request(t.Context(), m, when)
	if err != nil {
		t.Fatal(err)
	}
	body, _ := io.ReadAll(request.Body)
	return request, gjson.ParseBytes(body)
}

// The expected signatures were computed with Python's hmac module, by each service's published recipe.
func TestSignatures(t *testing.T) {
	plain := Message{ID: "msg_1", Count: 1, Items: []Item{{Time: when, Type: "test"}}}
	webhook, _ := built(t, Channel{Type: Webhook, Secret: "whsec" + "_d29yZHM="}, plain)
	_, feishu := built(t, Channel{Type: Feishu, Secret: "words"}, plain)
	dingTalk, _ := built(t, Channel{Type: DingTalk, Secret: "words"}, plain)
	for _, pair := range [][2]string{
		{webhook.Header.Get("webhook-id") + " " + webhook.Header.Get("webhook-timestamp") + " " + webhook.Header.Get("webhook-signature"), "msg_1 1800000000 v1,eB+VabPz/K3ew2oFtk/Jnd3eyC4f2bT2l8BesJtp8Ik="},
		{feishu.Get("[msg_type,timestamp,sign]").Raw, `["text","1800000000","E9Sb9eoFvYwK4Ts9iBK3GvOzFfkQYc5OkbBR0G0595k="]`},
		{dingTalk.URL.RawQuery, "access_token=t&sign=oBMlobWu9dxfVzFmGMtLuSvb9TaI5tVCUQOKrXvxnI0%3D&timestamp=1800000000000"},
	} {
		if pair[0] != pair[1] {
			t.Errorf("got %s, want %s", pair[0], pair[1])
		}
	}
}

func TestAgentTextIsInert(t *testing.T) {
	for kind, path := range map[string]string{Slack: "text", Feishu: "content.text", DingTalk: "text.content"} {
		_, body := built(t, Channel{Type: kind}, hostile)
		text := body.Get(path).Str
		if !strings.HasPrefix(text, "Trilock: 3 alerts") || !strings.Contains(text, "and 2 more") ||
			strings.Contains(text, "\nAnswer") || strings.Contains(text, "](") || kind != DingTalk && strings.Contains(text, "<") {
			t.Errorf("%s: %s", kind, text)
		}
	}
}

func TestLargestMessageFitsChatServices(t *testing.T) {
	long := strings.Repeat("\"名\x1b", 5000)
	m := Message{Count: 1000}
	for range maxShown {
		m.Items = append(m.Items, newItem(audit.Record{Agent: long, Tool: long, Rule: long, User: long, Details: long}))
		m.Items[len(m.Items)-1].Arguments = excerpt(long)
	}
	if _, body := built(t, Channel{Type: Feishu}, m); len(body.Raw) > 20_000 {
		t.Errorf("the body has %d bytes", len(body.Raw))
	}
}

func TestOnlyAcceptanceCountsAsDelivery(t *testing.T) {
	for _, c := range []struct {
		kind, reply string
		status      int
		delivered   bool
	}{
		{Slack, "ok", 200, true}, {Slack, "no_service", 404, false}, {Slack, "", 302, false},
		{Feishu, `{"code":0}`, 200, true}, {Feishu, `{"code":19021}`, 200, false}, {Feishu, `<html>`, 200, false},
		{DingTalk, `{"errcode":0}`, 200, true}, {DingTalk, `{"errcode":310000}`, 200, false},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if request.URL.RawQuery == "broken" {
				panic(http.ErrAbortHandler)
			}
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.reply)
		}))
		t.Setenv("CHAT_URL", server.URL+"/private-path")
		channel := Channel{Type: c.kind, URLEnv: "CHAT_URL"}
		if err := channel.Send(t.Context(), hostile); (err == nil) != c.delivered {
			t.Errorf("%+v: %v", c, err)
		}
		t.Setenv("CHAT_URL", server.URL+"/private-path?broken")
		if err := channel.Send(t.Context(), hostile); err == nil || strings.Contains(err.Error(), "private-path") {
			t.Errorf("a broken connection gave %v", err)
		}
		server.Close()
	}
}

func TestValidate(t *testing.T) {
	for want, channel := range map[string]Channel{
		"unknown channel type": {Type: "teams", URL: "https://chat.example"},
		"either url or":        {Type: Slack},
		"http or https":        {Type: Slack, URL: "chat.example"},
		"needs secret":         {Type: Webhook, URL: "https://chat.example"},
	} {
		if err := (Config{Channels: []Channel{channel}}).Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// The keys are those that standardwebhooks for Python reads from each secret.
func TestWebhookSecrets(t *testing.T) {
	for secret, want := range map[string]string{
		"whsec" + "_d29yZHM": `["words"]`,
		"d29yZHM=":           `["words" "d29yZHM="]`,
		"d29y-ZHM":           `["words" "d29y-ZHM"]`,
		"words":              `["words"]`,
		"whsec" + "_":        `[]`,
	} {
		if got := fmt.Sprintf("%q", webhookKeys(secret)); got != want {
			t.Errorf("%s: got %s, want %s", secret, got, want)
		}
	}
}
