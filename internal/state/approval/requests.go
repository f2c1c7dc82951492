package approval

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/store"
)

const (
	// Answers is signalled when a request is answered.
	Answers store.Topic = "answers"
	// MaxWaiting is how many requests one agent may have waiting.
	MaxWaiting = 100

	defaultExpiry = 30 * time.Minute
	// A closed request is kept a while, to tell a late answerer what became of it.
	keptClosed = 24 * time.Hour

	// The column "used" is 0 while a request is open. One that has lapsed stays so if the clock steps back.
	spent, lapsed int64 = 1, 2
)

// A Question is all that is fixed when a request is filed.
type Question struct {
	Call        audit.Record `json:"call"`
	Scopes      []Bound      `json:"scopes"`
	Expiry      int64        `json:"expiry_ms"`
	GrantExpiry int64        `json:"grant_expiry_ms"`
}

// NewQuestion applies a policy's expiries to a call.
func NewQuestion(call audit.Record, scopes []Bound, config Config) Question {
	return Question{call, scopes, cmp.Or(config.Expiry, defaultExpiry).Milliseconds(), config.GrantExpiry.Milliseconds()}
}

// File stores a request under a new id, unless the agent has too many waiting. The caller holds the agent's lock.
func File(tx store.Tx, now time.Time, fingerprint []byte, q Question) (id string, ok bool) {
	const waiting = "SELECT count(*) FROM requests WHERE used = 0 AND agent = $1 AND expires > $2 AND answer = ''"
	if store.Number(tx, waiting, q.Call.Agent, now.UnixMilli()) >= MaxWaiting {
		return "", false
	}
	id, q.Call.Time = store.NewID(), now.UTC()
	body, err := json.Marshal(&q, jsontext.AllowInvalidUTF8(true))
	tx.Fail(err)
	tx.Exec("INSERT INTO requests VALUES ($1, $2, $3, $4, $5, '', '', 0, $6, '', '', '', '')", id, q.Call.Agent, fingerprint, now.UnixMilli(), now.UnixMilli()+q.Expiry, string(body))
	return id, true
}

// Find returns the id and any answer of the open request for a call. The caller holds the agent's lock.
func Find(tx store.Tx, now time.Time, agent string, fingerprint []byte) (r Request) {
	for row := range tx.Query("SELECT id, answer, answered_by FROM requests WHERE used = 0 AND agent = $1 AND expires > $2 AND fingerprint = $3 LIMIT 1 FOR UPDATE",
		agent, now.UnixMilli(), fingerprint) {
		r.ID, r.Answer, r.AnsweredBy = row.Text(0), Answer(row.Text(1)), row.Text(2)
	}
	return r
}

// Spend uses up a request's answer. If it had none, it gets the one that settled the call some other way.
func Spend(tx store.Tx, id string, answer Answer, by string) {
	if tx.Exec("UPDATE requests SET answer = $2, answered_by = $3 WHERE id = $1 AND answer = ''", id, string(answer), store.Name(by)) > 0 {
		Answers.Signal(tx)
	}
	tx.Exec("UPDATE requests SET used = $2 WHERE id = $1", id, spent)
}

const selectRequests = "SELECT id, expires, answer, answered_by, used, body FROM requests "

func scan(tx store.Tx, now time.Time, row store.Row) (Request, Question) {
	var q Question
	tx.Fail(json.Unmarshal(row.Bytes(5), &q))
	r := Request{ID: row.Text(0), Status: Approved, Call: q.Call, Expires: time.UnixMilli(row.Int(1)).UTC(),
		Answer: Answer(row.Text(2)), AnsweredBy: row.Text(3), Used: row.Int(4) == spent}
	for _, scope := range q.Scopes {
		r.Scopes = append(r.Scopes, scope.Description)
	}
	switch {
	case r.Answer == Deny:
		r.Status = Denied
	case r.Answer == "" && now.Before(r.Expires) && row.Int(4) != lapsed:
		r.Status = Pending
	case r.Answer == "":
		r.Status = Expired
	}
	return r, q
}

func get(tx store.Tx, now time.Time, id, lock string) (Request, Question, error) {
	for row := range tx.Query(selectRequests+"WHERE id = $1"+lock, store.Name(strings.ToLower(id))) {
		r, q := scan(tx, now, row)
		return r, q, nil
	}
	return Request{}, Question{}, fmt.Errorf("request %q: %w", id, store.ErrNotFound)
}

// Get returns one request.
func Get(tx store.Tx, now time.Time, id string) (Request, error) {
	r, _, err := get(tx, now, id, "")
	return r, err
}

// Waiting lists the requests that can still be answered, oldest first.
func Waiting(tx store.Tx, now time.Time) (requests []Request) {
	for row := range tx.Query(selectRequests+"WHERE used = 0 AND answer = '' AND expires > $1 ORDER BY created, id", now.UnixMilli()) {
		r, _ := scan(tx, now, row)
		requests = append(requests, r)
	}
	return requests
}

// Reply stores a person's answer, and the grants that it makes.
func Reply(tx store.Tx, now time.Time, id string, answer Answer, by string) (Request, error) {
	r, q, err := get(tx, now, id, " FOR UPDATE")
	switch {
	case err != nil:
		return r, err
	case r.Status != Pending:
		return r, &ClosedError{r}
	case answer == Always && len(q.Scopes) == 0:
		return r, ErrNotGrantable
	case answer == Always:
		Allow(tx, now, q, by)
	}
	return setAnswer(tx, now, r.ID, q, answer, by)
}

func setAnswer(tx store.Tx, now time.Time, id string, q Question, answer Answer, by string) (Request, error) {
	tx.Exec("UPDATE requests SET answer = $2, answered_by = $3, expires = $4 WHERE id = $1",
		id, string(answer), store.Name(by), now.UnixMilli()+q.Expiry)
	Answers.Signal(tx)
	return Get(tx, now, id)
}

// AnswerCovered answers, and returns, each of an agent's waiting requests that standing grants cover.
func AnswerCovered(tx store.Tx, now time.Time, agent string) (answered []Request) {
	const waiting = selectRequests + "WHERE used = 0 AND agent = $1 AND expires > $2 AND answer = '' FOR UPDATE"
	for _, row := range slices.Collect(tx.Query(waiting, agent, now.UnixMilli())) {
		r, q := scan(tx, now, row)
		if by := GrantedBy(tx, now, q.Scopes); by != "" {
			r, err := setAnswer(tx, now, r.ID, q, Always, by)
			tx.Fail(err)
			answered = append(answered, r)
		}
	}
	return answered
}

// Lapse closes a request, and takes away any answer that it has.
func Lapse(tx store.Tx, id string) { lapseWhere(tx, "id = $2", id) }

// LapseAll does so for all of an agent's open requests.
func LapseAll(tx store.Tx, agent string) { lapseWhere(tx, "agent = $2", agent) }

func lapseWhere(tx store.Tx, condition, arg string) {
	tx.Exec("UPDATE requests SET used = $1, answer = '', answered_by = '' WHERE used = 0 AND "+condition, lapsed, arg)
	Answers.Signal(tx)
}

// Sweep deletes what has expired.
func Sweep(tx store.Tx, now time.Time) {
	tx.Exec("DELETE FROM requests WHERE expires < $1", now.Add(-keptClosed).UnixMilli())
	tx.Exec("UPDATE requests SET used = $2 WHERE used = 0 AND expires <= $1", now.UnixMilli(), lapsed)
	tx.Exec("DELETE FROM grants WHERE expires < $1", now.UnixMilli())
}
