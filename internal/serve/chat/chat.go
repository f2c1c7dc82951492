// Package chat is the built-in agent at a terminal.
package chat

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"

	"github.com/trilock-project/trilock"
	"github.com/trilock-project/trilock/agent"
	"github.com/trilock-project/trilock/internal/content/terminal"
)

const maxMessage = 1 << 20

// An Endpoint is a model named on the command line.
type Endpoint struct{ URL, Model, KeyEnv string }

// Models returns the endpoint as a list of models, which is empty if it has no URL.
func (e Endpoint) Models() ([]agent.Model, error) {
	switch {
	case e == Endpoint{}:
		return nil, nil
	case e.URL == "":
		return nil, errors.New("--model and --key-env need --model-url")
	}
	return []agent.Model{{Name: "model", ID: e.Model, URL: e.URL, KeyEnv: e.KeyEnv}}, nil
}

// A Chat is the settings of one `trilock chat`.
type Chat struct {
	agent.Options
	Endpoint             Endpoint
	WeatherURL, Database string

	// Out gets the answers alone, and Log all else.
	Out, Log io.Writer
	// Interactive says that a person types the messages: they are prompted for, and an error doesn't end the chat.
	Interactive bool
}

// Run answers message, or if that is empty each line of in.
func (c Chat) Run(ctx context.Context, guard *trilock.Guard, message string, in io.Reader) error {
	if err := c.equip(guard); err != nil {
		return err
	}
	conversation, err := agent.New(guard, c.Options)
	if errors.Is(err, agent.ErrNoModel) {
		return fmt.Errorf("%w, or give --model-url", err)
	} else if err != nil {
		return err
	}
	if message != "" {
		return c.answer(ctx, conversation, message)
	}
	c.prompt("/new starts again, Ctrl-C stops an answer, and /quit or Ctrl-D ends the chat.\n")
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxMessage)
	for c.prompt("> "); lines.Scan(); c.prompt("> ") {
		switch line := strings.TrimSpace(strings.TrimPrefix(lines.Text(), "\ufeff")); line {
		case "":
		case "/quit", "/exit":
			return nil
		case "/new":
			if conversation, err = agent.New(guard, c.Options); err != nil {
				return err
			}
		default:
			if err := c.answer(ctx, conversation, line); err != nil && !c.Interactive {
				return err
			} else if err != nil {
				c.log("trilock: %s\n", terminal.SafeLines(err.Error()))
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return errors.New("a message is over the limit of 1 MiB")
	}
	c.prompt("\n")
	return lines.Err()
}

func (c *Chat) equip(guard *trilock.Guard) (err error) {
	if c.Models, err = c.Endpoint.Models(); err != nil {
		return err
	}
	weather, err := agent.Weather(c.WeatherURL)
	if err != nil {
		return err
	}
	c.Tools = append(c.Tools, weather, agent.ReadFile(guard), agent.Shell(guard, func(report string) { c.log("%s", report) }))
	if c.Database != "" {
		database, err := agent.Database(c.Database)
		if err != nil {
			return err
		}
		c.Tools = append(c.Tools, database)
	}
	c.OnModelError = func(err error) { c.log("  model failed: %s\n", terminal.Safe(err.Error())) }
	c.OnCall = func(outcome agent.Outcome) {
		c.log("  %s\n    %s\n", Call(guard, outcome.Call), Verdict(guard, outcome.Decision))
		if outcome.Failed {
			c.log("    the tool failed\n")
		}
		if fix := strings.TrimSpace(outcome.Decision.Fix); fix != "" && outcome.Decision.Verdict == trilock.Deny {
			c.log("    a policy would allow it with:\n")
			for line := range strings.SplitSeq(fix, "\n") {
				c.log("      %s\n", show(guard, line))
			}
		}
	}
	return nil
}

func (c Chat) answer(ctx context.Context, conversation *agent.Agent, message string) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	answer, err := conversation.Ask(ctx, message)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(c.Out, terminal.SafeLines(strings.TrimSpace(answer)))
	return err
}

func (c Chat) prompt(text string) {
	if c.Interactive {
		c.log("%s", text)
	}
}

func (c Chat) log(format string, args ...any) { _, _ = fmt.Fprintf(c.Log, format, args...) }
