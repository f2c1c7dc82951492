package engine

import (
	"context"
	"crypto/rand"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/trilock-project/trilock/internal/content/flow"
	"github.com/trilock-project/trilock/internal/state"
)

// A History remembers, in memory, what the user said and what came from outside in one
// conversation. It is for callers that are sent the whole conversation each time. The zero value is empty.
type History struct {
	mu   sync.Mutex
	flow *flow.Session
	key  []byte
	last flow.Note
	// A history with a store mirrors a stored session, as far as cursors says.
	sessionName
	store   *state.Store
	cursors [2]int64
	// cache holds such a history, and counts it as weight bytes. The cache's lock guards weight.
	cache  *sessions
	weight int
}

// Transcript returns g with a conversation of its own, which starts empty and stays in memory.
func (g *Guard) Transcript() *Guard { return g.WithHistory(&History{}) }

// WithHistory returns g with h as its conversation.
func (g *Guard) WithHistory(h *History) *Guard { return &Guard{shared: g.shared, transcript: h} }

// NewHistory returns an empty history whose notes any guard on the same store can read.
func (g *Guard) NewHistory() (*History, error) {
	store, err := g.Store()
	if err != nil {
		return nil, err
	}
	return &History{key: store.Key(noteKeyName)}, nil
}

// Last returns what h noted of the latest text that it took in, or nil. The note holds none of the text.
func (h *History) Last() []byte {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.last
}

// Add takes in a note from [History.Last] in place of its text, which then needn't be scanned again.
func (h *History) Add(note []byte) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.last = note
	return h.sessionLocked().Add(note)
}

const noteKeyName = "data flow"

// A session has two logs, so that a call which acts only locally needn't read the long one.
type origin int

const (
	fromUser origin = iota
	fromOutside
)

func (h *History) log(from origin) string { return [...]string{"user ", "outside "}[from] + h.session }

// processKey hashes the notes that never leave this process.
var processKey = sync.OnceValue(func() []byte { return []byte(rand.Text()) })

func (h *History) noteKey() []byte {
	if h.key == nil {
		return processKey()
	}
	return h.key
}

func (h *History) add(ctx context.Context, from origin, note flow.Note) error {
	if h.store != nil {
		_, err := h.store.AppendSession(ctx, h.agent, h.log(from), note)
		return err
	}
	return h.Add(note)
}

// read calls use with the session, once it holds what other processes have added to the given logs.
func (h *History) read(ctx context.Context, use func(*flow.Session), logs ...origin) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	session := h.sessionLocked()
	if h.cache != nil {
		defer func() { h.cache.weigh(h, session.Size()) }()
	}
	for i := 0; h.store != nil && i < len(logs); i++ {
		entries, err := h.store.ReadSession(ctx, h.agent, h.log(logs[i]), h.cursors[logs[i]])
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if err := session.Add(entry.Data); err != nil {
				return err
			}
			h.cursors[logs[i]] = entry.Seq
		}
	}
	use(session)
	return nil
}

func (h *History) sessionLocked() *flow.Session {
	if h.flow == nil {
		h.flow = flow.NewSession(h.noteKey())
	}
	return h.flow
}

// These bound memory. A named session that falls out is read from the store again.
const (
	maxSessions     = 1024
	maxSessionBytes = 128 << 20
)

type sessionName struct{ agent, session string }

// sessions holds the histories in use.
type sessions struct {
	mu           sync.Mutex
	named        *simplelru.LRU[sessionName, *History]
	bytes, limit int
	// unnamed has one for each agent, and keeps it: there is nowhere to read it from again.
	unnamed sync.Map
}

func newSessions() *sessions {
	s := &sessions{limit: maxSessionBytes}
	s.named, _ = simplelru.NewLRU(maxSessions, func(_ sessionName, h *History) { s.bytes -= h.weight }) // fails only for a size below one
	return s
}

func (s *sessions) get(store *state.Store, name sessionName) *History {
	s.mu.Lock()
	defer s.mu.Unlock()
	history, ok := s.named.Get(name)
	if !ok {
		history = &History{sessionName: name, store: store, cache: s, key: store.Key(noteKeyName)}
		s.named.Add(name, history)
	}
	return history
}

// weigh notes a history's size, and drops the least recently used until the rest fit.
func (s *sessions) weigh(h *History, size int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if kept, _ := s.named.Peek(h.sessionName); kept != h {
		return
	}
	s.bytes, h.weight = s.bytes+size-h.weight, size
	for s.bytes > s.limit {
		s.named.RemoveOldest()
	}
}

func (g *Guard) history(caller Caller) (*History, error) {
	if g.transcript != nil {
		return g.transcript, nil
	}
	if caller.Session == "" {
		history, ok := g.sessions.unnamed.Load(agentOf(caller))
		if !ok {
			history, _ = g.sessions.unnamed.LoadOrStore(agentOf(caller), &History{})
		}
		return history.(*History), nil
	}
	store, err := g.Store()
	if err != nil {
		return nil, err
	}
	return g.sessions.get(store, sessionName{agentOf(caller), caller.Session}), nil
}
