package engine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/trilock-project/trilock/internal/content/injection"
	"github.com/trilock-project/trilock/internal/content/redact"
	"github.com/trilock-project/trilock/internal/policy"
)

const classifierTimeout, longestClassification = 2 * time.Second, 64 << 10

// withClassifier adds the opinion of the policy's classifier, if it names one. That can flag a text
// and never clear one. Its failure leaves the verdict as it was, and is a finding so that it gets recorded.
func (g *Guard) withClassifier(ctx context.Context, active *activePolicy, text string, from injection.Channel, scan Scan) Scan {
	classifier := active.Policy().Injection.Classifier
	if classifier == nil || scan.Injection || text == "" {
		return scan
	}
	redacted, _ := active.ResultRedactor().Text(text, redact.Secrets)
	flagged, answered := classify(ctx, *classifier, redacted, from)
	switch {
	case !answered:
		return scan.With(injection.Finding{Type: injection.ClassifierFailed, Severity: injection.Medium, End: len(text)})
	case flagged:
		return scan.With(injection.Finding{Type: injection.Classifier, Severity: injection.High, End: len(text)})
	}
	return scan
}

func classify(ctx context.Context, c policy.Classifier, text string, from injection.Channel) (flagged, answered bool) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(c.Timeout, classifierTimeout))
	defer cancel()
	body, _ := json.Marshal(map[string]string{"text": text, "channel": string(from)})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL, bytes.NewReader(body))
	if err != nil {
		return false, false
	}
	request.Header.Set("Content-Type", "application/json")
	if key := strings.TrimSpace(os.Getenv(c.KeyEnv)); key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	// The text goes only where the policy says.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return false, false
	}
	defer func() { _ = response.Body.Close() }()
	var answer struct{ Injection *bool }
	err = json.NewDecoder(io.LimitReader(response.Body, longestClassification)).Decode(&answer)
	if err != nil || response.StatusCode != http.StatusOK || answer.Injection == nil {
		return false, false
	}
	return *answer.Injection, true
}
