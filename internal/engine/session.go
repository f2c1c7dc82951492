package engine

import (
	"context"
	"crypto/rand"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/trilock-project/trilock/internal/content/flow"
	"github.com/trilock-project/trilock/internal/state"
)

// A history remembers what the user said and what came from outside in one conversation.
type history struct {
	mu sync.Mutex
	// key hashes the values in its notes.
	key     []byte
	session *flow.Session
	// unread are the notes that wait for the session's next use. A transcript keeps all of its notes too.
	unread, notes []flow.Note

	// A history with a store mirrors the stored session of that name, as far as cursors says.
	store   *state.Store
	name    state.SessionName
	cursors [2]int64
	// weight is its size in the cache of sessions, whose lock guards it.
	weight int
}

// A session has two logs, so that a call which acts only locally needn't read the long one.
const fromUser, fromOutside = state.UserLog, state.OutsideLog

// note adds what write returns to the caller's conversation.
func (g *Guard) note(ctx context.Context, caller Caller, log state.SessionLog, write func(key []byte) flow.Note) error {
	h, err := g.history(caller)
	if err != nil {
		return err
	}
	note := write(h.key)
	switch {
	case log == fromOutside && note.Empty():
		return nil
	case h.store != nil:
		return h.store.AppendSession(ctx, h.name, log, note, note.Flagged())
	case h == g.transcript:
		h.keep(note)
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.sessionLocked().Add(note)
}

func (h *history) keep(notes ...flow.Note) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.unread, h.notes = append(h.unread, notes...), append(h.notes, notes...)
}

// recall calls use with the caller's conversation, once that holds what other processes have added to the given logs.
func (g *Guard) recall(ctx context.Context, caller Caller, use func(*flow.Session), logs ...state.SessionLog) error {
	h, err := g.history(caller)
	if err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	session := h.sessionLocked()
	if h.store != nil {
		defer func() { g.sessions.weigh(h, session.Size()) }()
		if err := h.fetchLocked(ctx, logs); err != nil {
			return err
		}
	}
	for ; len(h.unread) > 0; h.unread = h.unread[1:] {
		if err := session.Add(h.unread[0]); err != nil {
			return err
		}
	}
	h.unread = nil
	use(session)
	return nil
}

func (h *history) fetchLocked(ctx context.Context, logs []state.SessionLog) error {
	for _, log := range logs {
		entries, err := h.store.ReadSession(ctx, h.name, log, h.cursors[log])
		if err != nil {
			return err
		}
		for _, entry := range entries {
			h.unread, h.cursors[log] = append(h.unread, entry.Data), entry.Seq
		}
	}
	return nil
}

func (h *history) sessionLocked() *flow.Session {
	if h.session == nil {
		h.session = flow.NewSession(h.key)
	}
	return h.session
}

// history returns the conversation of an agent with one user in one session.
func (g *Guard) history(caller Caller) (*history, error) {
	name := state.SessionName{Agent: agentOf(caller), User: caller.UserID(), Session: caller.Session}
	if g.transcript == nil && name.Session == "" && name.User == "" {
		return g.sessions.unnamedOf(name.Agent), nil
	}
	store, err := g.Store()
	if err != nil {
		return nil, err
	}
	if g.transcript == nil {
		return g.sessions.get(store, name), nil
	}
	g.transcript.mu.Lock()
	defer g.transcript.mu.Unlock()
	if g.transcript.key == nil {
		g.transcript.key = store.Key(noteKeyName) // so that another server can read its saved notes
	}
	return g.transcript, nil
}

const noteKeyName = "data flow"

// These bound memory. A named session that falls out is read from the store again.
const (
	maxSessions     = 1024
	maxSessionBytes = 128 << 20
)

// sessions holds the histories in use.
type sessions struct {
	mu           sync.Mutex
	named        *simplelru.LRU[state.SessionName, *history]
	bytes, limit int
	// unnamed has one for each agent, and keeps it: there is nowhere to read it from again.
	unnamed map[string]*history
}

func newSessions() *sessions {
	s := &sessions{limit: maxSessionBytes, unnamed: map[string]*history{}}
	forget := func(_ state.SessionName, h *history) { s.bytes -= h.weight }
	s.named, _ = simplelru.NewLRU(maxSessions, forget) // fails only for a size below one
	return s
}

func (s *sessions) unnamedOf(agent string) *history {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unnamed[agent] == nil {
		s.unnamed[agent] = &history{key: []byte(rand.Text())}
	}
	return s.unnamed[agent]
}

func (s *sessions) get(store *state.Store, name state.SessionName) *history {
	s.mu.Lock()
	defer s.mu.Unlock()
	h, ok := s.named.Get(name)
	if !ok {
		h = &history{name: name, store: store, key: store.Key(noteKeyName)}
		s.named.Add(name, h)
	}
	return h
}

// weigh notes a history's size, and drops the least recently used until the rest fit.
func (s *sessions) weigh(h *history, size int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if kept, _ := s.named.Peek(h.name); kept != h {
		return
	}
	s.bytes, h.weight = s.bytes+size-h.weight, size
	for s.bytes > s.limit {
		s.named.RemoveOldest()
	}
}
