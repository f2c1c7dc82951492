package state

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/trilock-project/trilock/internal/state/alert"
	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/store"
)

const (
	// alertDelay gathers the first alerts of a storm, and lets a hook exit before anything is sent.
	alertDelay    = 250 * time.Millisecond
	alertInterval = time.Second
	// closeGrace is how long Close keeps sending when there is no other process to leave alerts to.
	closeGrace = 3 * time.Second
	// courierLease outlasts one round of sending.
	courierLease = 30 * time.Second
)

// A courier is the goroutine that delivers alerts, once this process knows of any.
type courier struct {
	start sync.Once
	// stop ends the goroutine and waits for it. It is nil unless one runs.
	stop       func()
	executable string
}

// retire keeps the courier from starting, and says whether it had to stop it.
func (c *courier) retire() (ran bool) {
	c.start.Do(func() {})
	if c.stop == nil {
		return false
	}
	c.stop()
	c.stop = nil
	return true
}

func (s *Store) alerts() alert.Queue { return alert.Queue{Key: store.MAC(s.secret, "alerts")} }

func (b *batch) alert(c Actor, event audit.Record) {
	config := c.settings().Alerts
	if len(config.Channels) > 0 && b.s.alerts().AddEvent(b, config, event) {
		b.alerted = true
	}
}

// DetachAlerts makes Close leave undelivered alerts to a detached `executable alerts deliver`, and so
// never wait for them. Until Close, a goroutine delivers them.
func (s *Store) DetachAlerts(executable string) { s.courier.executable = executable }

// StartAlerts starts that goroutine, for a server that should pick up what others left. It also starts
// by itself when an alert is queued.
func (s *Store) StartAlerts() {
	s.courier.start.Do(func() {
		ctx, cancel := context.WithCancel(context.Background())
		var running sync.WaitGroup
		running.Go(func() {
			for wait := alertDelay; sleep(ctx, wait); wait = alertInterval {
				_ = s.deliverDue(ctx) // the alerts stay queued for the next round
			}
		})
		s.courier.stop = func() {
			cancel()
			running.Wait()
		}
	})
}

func sleep(ctx context.Context, d time.Duration) (finished bool) {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func (s *Store) closeAlerts() error {
	c := &s.courier
	if !c.retire() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), closeGrace)
	defer cancel()
	if c.executable == "" || s.location == "" {
		return s.deliverDue(ctx)
	}
	if waiting, err := s.alertsWait(ctx); err != nil || !waiting {
		return err
	}
	if _, err := s.Values("alerts").Get(ctx, "courier"); !errors.Is(err, ErrNotFound) {
		return err // one is at work, and looks again before it ends
	}
	command := exec.Command(c.executable, "alerts", "deliver")
	command.Env, command.Dir, command.SysProcAttr = append(os.Environ(), "TRILOCK_STORE="+s.location), filepath.Dir(c.executable), detached()
	if name, err := secretFile(s.location); err == nil { // it may be relative to this process's folder
		command.Env = append(command.Env, KeyFileVariable+"="+name)
	}
	if err := command.Start(); err != nil {
		return fmt.Errorf("start the delivery of alerts: %w", err)
	}
	return command.Process.Release()
}

func (s *Store) alertsWait(ctx context.Context) (bool, error) {
	return look(ctx, s, func(tx store.Tx) (bool, error) { return alert.Waiting(tx), nil })
}

// DeliverAlerts sends and retries until no alert waits or ctx ends. It returns at once if another process is doing so.
func (s *Store) DeliverAlerts(ctx context.Context) error {
	marks := s.Values("alerts")
	for {
		waiting, err := s.alertsWait(ctx)
		if err != nil || !waiting {
			return err
		}
		if mine, err := marks.PutIfAbsent(ctx, "courier", nil, courierLease); !mine {
			return err
		}
		for waiting && err == nil {
			if err = errors.Join(marks.Put(ctx, "courier", nil, courierLease), s.deliverDue(ctx)); err == nil {
				waiting, err = s.alertsWait(ctx)
			}
			if waiting && !sleep(ctx, alertInterval) {
				err = ctx.Err()
			}
		}
		// The queue is read once more after this, for an alert whose process saw the mark and left.
		if _, released := marks.Take(context.WithoutCancel(ctx), "courier"); err != nil || released != nil {
			return errors.Join(err, released)
		}
	}
}

// deliverDue makes one attempt at each message that is due.
func (s *Store) deliverDue(ctx context.Context) error {
	if waiting, err := s.alertsWait(ctx); err != nil || !waiting {
		return err
	}
	deliveries, err := change(ctx, s, nil, func(b *batch) ([]alert.Delivery, error) { return s.alerts().Claim(b, b.now), nil })
	if err != nil {
		return err
	}
	var sending sync.WaitGroup
	errs := make([]error, len(deliveries))
	for i, delivery := range deliveries {
		sending.Go(func() {
			failure := delivery.Channel.Send(ctx, delivery.Message)
			errs[i] = s.write(context.WithoutCancel(ctx), nil, func(b *batch) error {
				if failure != nil && errors.Is(ctx.Err(), context.Canceled) {
					delivery.Return(b)
				} else if delivery.Done(b, b.now, failure) {
					b.events(Actor{}, audit.Record{}, Event{Severity: audit.High, Type: audit.TypeSystem,
						Details: fmt.Sprintf("Gave up on %d alerts after a week of attempts: %v", delivery.Message.Count, failure)})
				}
				return nil
			})
		})
	}
	sending.Wait()
	return errors.Join(errs...)
}

// Backlogs lists the channels that have undelivered alerts.
func (s *Store) Backlogs(ctx context.Context) ([]alert.Backlog, error) {
	return read(ctx, s, func(tx store.Tx) ([]alert.Backlog, error) { return s.alerts().Backlogs(tx), nil })
}

// TestAlerts sends one alert to every channel now, and returns the errors of those that didn't take it.
func (s *Store) TestAlerts(ctx context.Context, config alert.Config) (err error) {
	if len(config.Channels) == 0 {
		return errors.New("the policy has no alert channel: add one under alerts.channels")
	}
	message := alert.Message{ID: "msg_" + store.NewID(), Count: 1, Items: []alert.Item{
		{Time: s.now().UTC(), Type: "test", Severity: audit.Low, Details: "Alerts reach this channel."}}}
	for _, channel := range config.Channels {
		err = errors.Join(err, channel.Send(ctx, message))
	}
	return err
}
