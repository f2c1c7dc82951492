package mcp

import (
	"context"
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
	if err := s.checkTasks(ctx, m); err != nil {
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

// checkTasks refuses a request that names another caller's task.
func (s *session) checkTasks(ctx context.Context, m *message) error {
	var id, filter, subscribed gjson.Result
	err := errors.Join(
		members(m.params, []string{"taskId", "notifications"}, []*gjson.Result{&id, &filter}),
		members(filter, []string{"taskIds"}, []*gjson.Result{&subscribed}),
	)
	named := append(subscribed.Array(), id.Array()...)
	switch {
	case err != nil:
		return err
	case m.params.IsArray() || len(named) > maxTasks:
		return faultf(codeInvalidParams, "params must be an object that names at most %d tasks", maxTasks)
	}
	for _, id := range named {
		if owns, err := s.ownsTask(ctx, id); err != nil {
			return err
		} else if !owns {
			return faultf(codeInvalidParams, "you have no task %.100q", id.String())
		}
	}
	return nil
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

// namesAnothersRequest reports a message that refers to a request by an id which only a session makes the caller's own.
func namesAnothersRequest(m *message, x *exchange) bool {
	return x.header.Get(headerSession) == "" && (m.isResponse() || strings.EqualFold(m.method, methodCancelled))
}
