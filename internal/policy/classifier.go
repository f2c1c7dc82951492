package policy

import (
	"errors"
	"net/url"
	"time"
)

// A Classifier is a service of the user's own that gives a further opinion on each text.
type Classifier struct {
	URL     string        `yaml:"url" doc:"Where each text is posted, such as http://127.0.0.1:8000/classify."`
	KeyEnv  string        `yaml:"key_env" doc:"The environment variable that holds its bearer token, if it needs one."`
	Timeout time.Duration `yaml:"timeout" doc:"The longest wait for its answer; 2s if left out."`
}

// Validate reports the first field that can't be used.
func (c Classifier) Validate() error {
	address, err := url.Parse(c.URL)
	switch {
	case err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https":
		return errors.New("the classifier's url must be an http or https address, such as http://127.0.0.1:8000/classify")
	case address.User != nil:
		return errors.New("the classifier's url must not hold a password; name its key's variable in key_env")
	case c.KeyEnv != "" && !variableName(c.KeyEnv):
		return errors.New("the classifier's key_env must be the name of an environment variable, and not the key")
	case c.Timeout < 0:
		return errors.New("the classifier's timeout must not be negative")
	}
	return nil
}
