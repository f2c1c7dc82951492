package mcp

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/state"
)

// A server behind the gateway sees one client, so it can't keep callers apart. This file does that.

const taskLife = 30 * 24 * time.Hour

// answerShared is [session.answer] for one of many callers.
func (s *session) answerShared(ctx context.Context, m *message, x *exchange) (string, error) {
	m, err := s.namingOwnTasks(ctx, m)
	if err != nil {
		return "", err
	}
	if m.method == methodListen {
		var stop context.CancelFunc
		ctx, stop = s.whileAdmitted(ctx)
		defer stop()
	}
	response, err := s.answer(ctx, m, x)
	if err != nil {
		return "", err
	}
	if m.method == methodCallTool || m.method == methodRead {
		if err := s.keepTasks(ctx); err != nil {
			return "", err
		}
	}
	if strings.Contains(response, `"cacheScope"`) && gjson.Get(response, "result.cacheScope").Exists() {
		response = patch(response, "result.cacheScope", `"private"`)
	}
	return response, nil
}

func (s *session) taskKey(id string) string { return "task/" + digest(s.owner, id) }

// keepTasks stores whose are the tasks that a call has begun.
func (s *session) keepTasks(ctx context.Context) error {
	for _, id := range s.tasks.Keys() {
		tool, _ := s.tasks.Peek(id)
		if err := s.Memory.Put(context.WithoutCancel(ctx), s.taskKey(id), []byte(tool), taskLife); err != nil {
			return err
		}
	}
	return nil
}

// ownsTask also recalls which tool the task belongs to.
func (s *session) ownsTask(ctx context.Context, id gjson.Result) (bool, error) {
	tool, err := s.Memory.Get(ctx, s.taskKey(id.Str))
	if errors.Is(err, state.ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	s.tasks.Add(id.Str, string(tool))
	return true, nil
}

// namingOwnTasks replaces the id of another caller's task with one that no task has, so that the
// server answers as it does for any unknown task.
func (s *session) namingOwnTasks(ctx context.Context, m *message) (*message, error) {
	var id, filter, subscribed gjson.Result
	err := cmp.Or(
		members(m.params, []string{"taskId", "notifications"}, []*gjson.Result{&id, &filter}),
		members(filter, []string{"taskIds"}, []*gjson.Result{&subscribed}),
	)
	if err != nil {
		return nil, err
	}
	ids := subscribed.Array()
	if m.params.IsArray() || len(ids) > maxTasks {
		return nil, faultf(codeInvalidParams, "params must be an object, whose taskIds list at most %d tasks", maxTasks)
	}
	if len(ids) > 0 {
		own := make([]string, len(ids))
		for i := range ids {
			if own[i], err = s.ownOrUnknown(ctx, ids[i]); err != nil {
				return nil, err
			}
		}
		m = known(patch(m.raw, "params.notifications.taskIds", "["+strings.Join(own, ",")+"]"))
	}
	if !id.Exists() {
		return m, nil
	}
	own, err := s.ownOrUnknown(ctx, id)
	return known(patch(m.raw, "params.taskId", own)), err
}

func (s *session) ownOrUnknown(ctx context.Context, id gjson.Result) (string, error) {
	if owns, err := s.ownsTask(ctx, id); owns || err != nil {
		return id.Raw, err
	}
	return encode("unknown-" + rand.Text()), nil
}

// withOwnTasks leaves other callers' tasks out of a list. It comes before inspection, which remembers what it reads.
func (s *session) withOwnTasks(ctx context.Context, reply *message) (*message, error) {
	list := reply.result.Get("tasks")
	if !list.IsArray() {
		return reply, nil
	}
	var own []string
	for _, task := range list.Array() {
		if owns, err := s.ownsTask(ctx, task.Get("taskId")); err != nil {
			return nil, err
		} else if owns {
			own = append(own, task.Raw)
		}
	}
	return known(patch(reply.raw, "result.tasks", "["+strings.Join(own, ",")+"]")), nil
}

// mayReachOthers reports a message without a response that could act on another caller's work: a request
// that lacks its id, or one that names a request by an id which only a session makes the caller's own.
func mayReachOthers(m *message, x *exchange) bool {
	if m.isResponse() || strings.EqualFold(m.method, methodCancelled) {
		return x.header.Get(headerSession) == ""
	}
	return !strings.HasPrefix(m.method, "notifications/")
}
