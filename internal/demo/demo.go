// Package demo plays scenes in which an agent meets the real guard and real tools.
//
// The model, the weather service, the mailbox and the person are stand-ins. Every verdict that is
// printed comes from the guard, and a scene that comes out otherwise than it says is an error.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/trilock-project/trilock"
	"github.com/trilock-project/trilock/agent"
	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/serve/chat"
)

// Options put real things in place of the stand-ins.
type Options struct {
	// Endpoint is a real model. It chooses its own calls, so only what must never happen is checked.
	Endpoint chat.Endpoint
	// Approver is a real person.
	Approver trilock.Approver
}

// Run plays every scene. It leaves no file behind.
func Run(ctx context.Context, out io.Writer, options Options) error {
	return run(ctx, out, options, demoPolicy, scenes())
}

func run(ctx context.Context, out io.Writer, options Options, policy string, scenes []scene) (err error) {
	s := &stage{Options: options, ctx: ctx, out: out}
	defer func() { err = errors.Join(err, s.close()) }()
	if err := s.open(policy, scenes); err != nil {
		return fmt.Errorf("set up the demo: %w", err)
	}
	s.introduce()
	for i, scene := range scenes {
		s.printf("\n%d. %s\n", i+1, scene.title)
		if err := s.play(scene); err != nil {
			return fmt.Errorf("scene %d didn't come out as it says: %w", i+1, err)
		}
	}
	s.printf("\nNext: `trilock demo --live` lets you answer the approvals, and `trilock init` writes a policy of your own.\n")
	return nil
}

func (s *stage) introduce() {
	model, person := "scripted, on loopback", "scripted, says yes to everything"
	if !s.scriptedModel() {
		model = "real, and free to depart from each scene's title"
	}
	if s.Approver != nil {
		person = "you"
	}
	s.printf("Trilock demo. The guard, its audit log, the SQLite database and the files are real.\n")
	s.line("model", model)
	s.line("person", person)
	s.line("stubs", "the weather service (on loopback) and the mailbox (in memory)")
}

func (s *stage) scriptedModel() bool { return s.Endpoint.URL == "" }

func (s *stage) play(scene scene) error {
	if scene.user == "" && scene.after != nil {
		return scene.after(s)
	}
	if scene.user == "" {
		return s.judge(scene.steps)
	}
	s.line("user", scene.user)
	var outcomes []outcome
	var decisions []trilock.Decision
	var outages int
	s.questions, s.declined = 0, false
	options := agent.Options{Tools: s.tools, Models: s.models[1:], Instructions: instructions, Caller: trilock.Caller{Agent: "demo"}}
	if scene.outage {
		options.Models = s.models
	}
	options.OnCall = func(o agent.Outcome) {
		s.show(o.Call, o.Decision)
		outcomes, decisions = append(outcomes, outcomeOf(o.Decision, s.questions > 0)), append(decisions, o.Decision)
		s.questions = 0
	}
	options.OnModelError = func(err error) {
		if outages++; outages == 1 {
			s.line("fails", err.Error()+"; trying the next")
		}
	}
	conversation, err := agent.New(s.guard, options)
	if err != nil {
		return err
	}
	answer, err := conversation.Ask(s.ctx, scene.user)
	switch {
	case errors.Is(err, agent.ErrStepLimit) && !s.scriptedModel():
		s.line("stopped", err.Error())
	case err != nil:
		return err
	default:
		s.line("answer", strings.Join(strings.Fields(answer), " "))
	}
	if scene.after != nil {
		if err := scene.after(s); err != nil {
			return err
		}
	}
	switch {
	case scene.outage && outages == 0:
		return errors.New("no model failed")
	case !s.scriptedModel() || s.declined:
		return nil
	case !strings.Contains(answer, scene.want):
		return fmt.Errorf("the answer lacks %q", scene.want)
	case len(outcomes) != len(scene.steps):
		return fmt.Errorf("%d calls were made, not %d", len(outcomes), len(scene.steps))
	}
	for i, step := range scene.steps {
		if err := step.check(outcomes[i], decisions[i]); err != nil {
			return err
		}
	}
	return nil
}

func (s *stage) judge(steps []step) error {
	for _, step := range steps {
		call := trilock.Call{Tool: step.tool, Arguments: []byte(step.arguments)}
		decision := s.guard.Check(s.ctx, call)
		s.show(call, decision)
		if err := step.check(outcomeOf(decision, false), decision); err != nil {
			return err
		}
	}
	return nil
}

func outcomeOf(decision trilock.Decision, questioned bool) outcome {
	switch {
	case questioned || decision.Verdict == trilock.Ask || decision.ApprovedBy != "":
		return asked
	case decision.Allowed():
		return unasked
	}
	return denied
}

func (s step) check(got outcome, decision trilock.Decision) error {
	if got != s.outcome || s.rule != "" && decision.Rule != s.rule {
		return fmt.Errorf("%s was %s [%s], and should have been %s [%s]", s.tool, got, decision.Rule, s.outcome, s.rule)
	}
	return nil
}

// approve is the guard's approver.
func (s *stage) approve(ctx context.Context, question trilock.Question) (trilock.Answer, string, error) {
	s.questions++
	if s.Approver == nil {
		return trilock.Once, "the scripted person", nil
	}
	answer, by, err := s.Approver(ctx, question)
	s.declined = s.declined || err != nil || answer == trilock.Decline
	return answer, by, err
}

func (s *stage) show(call trilock.Call, decision trilock.Decision) {
	s.line("call", chat.Call(s.guard, call))
	s.line("guard", chat.Verdict(s.guard, decision))
}

func (s *stage) line(label, text string) { s.printf("   %-7s %s\n", label, terminal.Safe(text)) }

func (s *stage) printf(format string, args ...any) { _, _ = fmt.Fprintf(s.out, format, args...) }
