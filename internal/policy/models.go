package policy

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/trilock-project/trilock/internal/analyze/urls"
	"github.com/trilock-project/trilock/internal/state/quota"
)

// The values of [Model.API].
const (
	OpenAI     = "openai"
	Anthropic  = "anthropic"
	Embeddings = "embeddings"
)

// A Model is one entry of the policy's models list.
type Model struct {
	Name    string        `yaml:"name" doc:"What messages and records call this model."`
	API     string        `yaml:"api" doc:"The API that it speaks: openai (Chat Completions and Responses), anthropic (Messages) or embeddings (OpenAI's)."`
	URL     string        `yaml:"url" doc:"The API's base address, such as https://api.openai.com/v1."`
	KeyEnv  string        `yaml:"key_env" doc:"The environment variable that holds the provider's key, if it needs one."`
	Model   string        `yaml:"model" doc:"The provider's id for the model; left out, it is name, or for an entry with no price the id in the request."`
	Timeout time.Duration `yaml:"timeout" doc:"The longest wait for a reply, or for the next part of a streamed one; 5m if left out."`
	Price   *quota.Price  `yaml:"price" doc:"USD per million tokens; a cost quota needs it, unless the model is on loopback."`
}

// Validate reports the first field that can't be used.
func (m Model) Validate() error {
	switch {
	case m.Name == "":
		return errors.New("a model needs a name")
	case m.API != OpenAI && m.API != Anthropic && m.API != Embeddings:
		return fmt.Errorf("model %s: api is %q, and must be %s, %s or %s", m.Name, m.API, OpenAI, Anthropic, Embeddings)
	case m.Timeout < 0:
		return fmt.Errorf("model %s: timeout must not be negative", m.Name)
	}
	return cmp.Or(checkURL("model "+m.Name+": url", m.URL), checkVariable("model "+m.Name+": key_env", m.KeyEnv))
}

// Loopback reports whether the model runs on this machine.
func (m Model) Loopback() bool {
	address, err := url.Parse(m.URL)
	return err == nil && urls.IsLoopback(address.Hostname())
}

// Retry says how long to keep trying when every model has failed. Zero values mean the defaults.
type Retry struct {
	Rounds  int           `yaml:"rounds" doc:"How many times the list of models is tried; 3 if left out."`
	Wait    time.Duration `yaml:"wait" doc:"The pause after the first round, which doubles with each round; 500ms if left out."`
	MaxWait time.Duration `yaml:"max_wait" doc:"The longest pause; a model that asks for a longer one isn't tried again; 1m if left out."`
}

// Validate refuses negative values.
func (r Retry) Validate() error {
	if r.Rounds < 0 || r.Wait < 0 || r.MaxWait < 0 {
		return errors.New("retry: rounds, wait and max_wait must not be negative")
	}
	return nil
}
