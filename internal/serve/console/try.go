package console

import (
	"net/http"

	"github.com/trilock-project/trilock/internal/content/injection"
	"github.com/trilock-project/trilock/internal/content/redact"
	"github.com/trilock-project/trilock/internal/engine"
)

// A tried call is a verdict, with the call as it was understood.
type tried struct {
	engine.Decision
	Call trialCall `json:"call"`
}

func (c *console) tryCall(r *http.Request, _ viewer, in trialCall) (any, error) {
	in = in.understood(c.Guard.Policy())
	call, err := in.call()
	if err != nil {
		return nil, err
	}
	return tried{c.Guard.Transcript().Check(r.Context(), call), in}, nil
}

type trialText struct {
	Text    string `json:"text"`
	Channel string `json:"channel"`
}

// tryText redacts as the policy does before a model reads a text. It leaves out the values of the
// workspace's secret files, which could otherwise be guessed here.
func (c *console) tryText(r *http.Request, _ viewer, in trialText) (any, error) {
	channel, err := injection.ParseChannel(in.Channel)
	if err != nil {
		return nil, badRequest(err)
	}
	scan, err := c.Guard.Scan(r.Context(), in.Text, channel)
	if err != nil {
		return nil, refusal{http.StatusBadGateway, err.Error()}
	}
	config, redactor := c.Guard.Policy().Hiding(), c.Guard.Redactor()
	var hidden redact.Class
	if channel == injection.Tool {
		hidden = config.Results
	}
	standIns := 0
	if config.StandIns {
		hidden &^= redact.Personal
		standIns = len(redactor.PersonalValues(in.Text))
	}
	redacted, counts := redactor.Text(in.Text, hidden)
	return map[string]any{"scan": scan, "redacted": redacted, "redactions": counts, "stand_ins": standIns}, nil
}
