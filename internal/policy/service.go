package policy

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/trilock-project/trilock/internal/analyze/urls"
)

// These check the keys that name an outside service. None quotes a value, which may be a secret in the wrong place.

func checkURL(key, text string) error {
	address, err := url.Parse(text)
	switch {
	case err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https":
		return fmt.Errorf("%s must be an http or https address, such as https://api.example.com/v1", key)
	case address.User != nil:
		return fmt.Errorf("%s must not hold a password; name its variable in a key such as key_env", key)
	}
	return nil
}

// checkSecureURL also refuses an address to which credentials would travel unencrypted.
func checkSecureURL(key, text string) error {
	if address, err := url.Parse(text); err == nil && address.Scheme == "http" && !urls.IsLoopback(address.Hostname()) {
		return fmt.Errorf("%s must begin with https://, except on loopback", key)
	}
	return checkURL(key, text)
}

func checkVariable(key, name string) error {
	if name != "" && !variableName(name) {
		return fmt.Errorf("%s must be the name of an environment variable, such as MY_API_KEY, and not the secret", key)
	}
	return nil
}

func variableName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r < 'A' || r > 'Z') && (r < 'a' || r > 'z')
	})
}

// A Classifier is a service of the user's own that gives a further opinion on each text.
type Classifier struct {
	URL     string        `yaml:"url" doc:"Where each text is posted, such as http://127.0.0.1:8000/classify."`
	KeyEnv  string        `yaml:"key_env" doc:"The environment variable that holds its bearer token, if it needs one."`
	Timeout time.Duration `yaml:"timeout" doc:"The longest wait for its answer; 2s if left out."`
}

// Validate reports the first field that can't be used.
func (c Classifier) Validate() error {
	if c.Timeout < 0 {
		return errors.New("the classifier's timeout must not be negative")
	}
	return cmp.Or(checkURL("the classifier's url", c.URL), checkVariable("the classifier's key_env", c.KeyEnv))
}
