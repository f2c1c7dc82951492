package alert

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/content/terminal"
)

const sendTimeout = 10 * time.Second

// resolved fills in what the environment has. What it lacks may still be there for whoever delivers.
func (c Channel) resolved() Channel {
	c.URL, c.Secret = cmp.Or(c.URL, strings.TrimSpace(os.Getenv(c.URLEnv))), cmp.Or(c.Secret, strings.TrimSpace(os.Getenv(c.SecretEnv)))
	return c
}

// Label names a channel without its path, which is a secret.
func (c Channel) Label() string {
	if address, err := url.Parse(c.resolved().URL); err == nil && address.Host != "" {
		return c.Type + " at " + address.Host
	}
	return c.Type + " at $" + c.URLEnv
}

// Send posts a message once.
func (c Channel) Send(ctx context.Context, m Message) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	err := c.resolved().post(ctx, m)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if err != nil {
		return fmt.Errorf("%s: %w", c.Label(), err)
	}
	return nil
}

func (c Channel) post(ctx context.Context, m Message) error {
	request, err := c.request(ctx, m, time.Now())
	if err != nil {
		return err
	}
	// A redirect would turn the post into a get, and count as delivered.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	reply, err := io.ReadAll(io.LimitReader(response.Body, 4096))
	accepted := response.StatusCode/100 == 2
	// Feishu and DingTalk refuse with status 200 and a code.
	if field := map[string]string{Feishu: "code", DingTalk: "errcode"}[c.Type]; field != "" {
		accepted = accepted && gjson.GetBytes(reply, field).Raw == "0"
	}
	if !accepted {
		return errors.Join(fmt.Errorf("refused with status %d: %.200s", response.StatusCode, terminal.Safe(string(reply))), err)
	}
	return nil
}

func (c Channel) request(ctx context.Context, m Message, now time.Time) (*http.Request, error) {
	switch {
	case !isWebURL(c.URL):
		return nil, fmt.Errorf("the environment variable %s doesn't hold an http or https URL", c.URLEnv)
	case c.Secret == "" && c.SecretEnv != "":
		return nil, fmt.Errorf("the environment variable %s is not set", c.SecretEnv)
	}
	seconds := strconv.FormatInt(now.Unix(), 10)
	body, err := json.Marshal(c.payload(m, seconds), json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json; charset=utf-8")
	switch {
	case c.Type == Webhook: // as the Standard Webhooks specification has it
		var signatures []string
		for _, key := range webhookKeys(c.Secret) {
			signatures = append(signatures, "v1,"+sign(key, m.ID+"."+seconds+"."+string(body)))
		}
		if len(signatures) == 0 {
			return nil, errors.New("a secret that starts with whsec_ must go on in base64")
		}
		request.Header.Set("Webhook-Id", m.ID)
		request.Header.Set("Webhook-Timestamp", seconds)
		request.Header.Set("Webhook-Signature", strings.Join(signatures, " "))
	case c.Type == DingTalk && c.Secret != "":
		query, milliseconds := request.URL.Query(), strconv.FormatInt(now.UnixMilli(), 10)
		query.Set("timestamp", milliseconds)
		query.Set("sign", sign([]byte(c.Secret), milliseconds+"\n"+c.Secret))
		request.URL.RawQuery = query.Encode()
	}
	return request, nil
}

// webhookKeys reads a secret as the Standard Webhooks libraries do: as base64, with or without whsec_ and padding,
// and in Python's case skipping other characters. A secret without that prefix also signs as it is, for
// receivers that use its raw bytes.
func webhookKeys(secret string) (keys [][]byte) {
	encoded, prefixed := strings.CutPrefix(secret, "whsec_")
	encoded = regexp.MustCompile("[^A-Za-z0-9+/]").ReplaceAllString(encoded, "")
	if key, err := base64.RawStdEncoding.DecodeString(encoded); err == nil && len(key) > 0 {
		keys = append(keys, key)
	}
	if !prefixed {
		keys = append(keys, []byte(secret))
	}
	return keys
}

// payload keeps an agent's text from being read as a mention or markup.
func (c Channel) payload(m Message, seconds string) any {
	type object = map[string]any
	switch c.Type {
	case Slack:
		text := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(m.text())
		return object{"text": text, "mrkdwn": false, "unfurl_links": false, "unfurl_media": false}
	case Feishu:
		payload := object{"msg_type": "text", "content": object{"text": strings.ReplaceAll(m.text(), "<", "‹")}}
		if c.Secret != "" {
			// Feishu signs nothing, with the time and the secret as the key.
			payload["timestamp"], payload["sign"] = seconds, sign([]byte(seconds+"\n"+c.Secret), "")
		}
		return payload
	case DingTalk:
		return object{"msgtype": "text", "text": object{"content": m.text()}}
	}
	return object{"type": "trilock.alert", "timestamp": m.Items[0].Time, "data": m}
}

func sign(key []byte, message string) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(message))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}
