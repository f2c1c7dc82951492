// Package alert queues security events and delivers them to webhooks and chat groups.
package alert

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/audit"
)

// Config is the policy's alerts section. With no channel, nothing is sent.
type Config struct {
	Channels   []Channel      `yaml:"channels" doc:"Where alerts go; a channel gets every alert, unless it has approvers or answers."`
	Severity   audit.Severity `yaml:"severity" doc:"The lowest severity that is sent: low, medium, high or critical. Default critical."`
	Approvals  bool           `yaml:"approvals" doc:"Whether a call that waits for approval is sent too. Default false."`
	Fold       time.Duration  `yaml:"fold" doc:"Events that follow an alert within this time are folded into one message. Default 1m."`
	ConsoleURL string         `yaml:"console_url" doc:"The console's address, for links to waiting approvals."`
}

// Validate checks the console's address and every channel.
func (c Config) Validate() error {
	if c.Fold < 0 {
		return errors.New("fold can't be negative")
	}
	if c.ConsoleURL != "" && !isWebURL(c.ConsoleURL) {
		return errors.New("console_url must be an http or https URL")
	}
	for _, channel := range c.Channels {
		if err := channel.Validate(); err != nil {
			return err
		}
	}
	return nil
}

func (c Config) fold() time.Duration { return max(cmp.Or(c.Fold, defaultFold), time.Millisecond) }

// channelsOf returns the channels of some groups, or the general ones for none.
func (c Config) channelsOf(groups approval.Groups) (channels []Channel) {
	for _, channel := range c.Channels {
		if channel.IsGeneral() && len(groups) == 0 || slices.Contains(groups, channel.Approvers) {
			channels = append(channels, channel)
		}
	}
	return channels
}

// A Channel is one receiver of alerts.
type Channel struct {
	Type      string         `yaml:"type" doc:"webhook, slack, feishu or dingtalk."`
	URL       string         `yaml:"url" doc:"The webhook's address."`
	URLEnv    string         `yaml:"url_env" doc:"The environment variable that holds the address, in place of url."`
	Secret    string         `yaml:"secret" doc:"The signing secret: required for webhook, optional for feishu and dingtalk."`
	SecretEnv string         `yaml:"secret_env" doc:"The environment variable that holds the signing secret, in place of secret."`
	Approvers approval.Group `yaml:"approvers" doc:"Makes it the channel of this group: it gets only the group's requests, and shows what is asked."`
	Answers   bool           `yaml:"answers" doc:"Makes a webhook channel get only the answers to stored requests, for the application."`
}

// IsGeneral reports a channel that gets alerts, and not just a group's requests or the answers.
func (c Channel) IsGeneral() bool { return c.Approvers == "" && !c.Answers }

// The types of channel.
const (
	Webhook  = "webhook"
	Slack    = "slack"
	Feishu   = "feishu"
	DingTalk = "dingtalk"
)

// Validate checks the channel without reading the environment. Its errors never quote an address, which is a secret.
func (c Channel) Validate() error {
	signed := c.Secret != "" || c.SecretEnv != ""
	switch {
	case c.Type != Webhook && c.Type != Slack && c.Type != Feishu && c.Type != DingTalk:
		return fmt.Errorf("unknown channel type %q: write webhook, slack, feishu or dingtalk", c.Type)
	case (c.URL == "") == (c.URLEnv == ""):
		return fmt.Errorf("a %s channel needs either url or url_env", c.Type)
	case c.URL != "" && !isWebURL(c.URL):
		return fmt.Errorf("the url of a %s channel must be an http or https URL", c.Type)
	case c.Secret != "" && c.SecretEnv != "":
		return fmt.Errorf("a %s channel takes secret or secret_env, not both", c.Type)
	case c.Type == Webhook && !signed:
		return errors.New("a webhook channel needs secret or secret_env, to sign its messages")
	case c.Answers && (c.Type != Webhook || c.Approvers != ""):
		return errors.New("answers go to a webhook channel of their own, with no approvers")
	case c.Type == Slack && signed:
		return errors.New("a slack channel takes no secret: its url is one")
	}
	return nil
}

func isWebURL(text string) bool {
	address, err := url.Parse(text)
	return err == nil && (address.Scheme == "http" || address.Scheme == "https") && address.Host != ""
}
