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

	defaultExpiry = 30 * time.Minute
	// An approver in another team, or of a customer's call, isn't at the keyboard.
	defaultExpiryForOthers = 24 * time.Hour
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
	Approvers   Groups       `json:"approvers,omitempty"`
	// Requesters are the names by or for which the call is made.
	Requesters []string `json:"requesters,omitempty"`
	// Webhooks has, encrypted, the channels that are told of the answer.
	Webhooks []byte `json:"webhooks,omitempty"`
}

// NewQuestion applies a policy's expiries to a call.
func NewQuestion(call audit.Record, scopes []Bound, approvers Groups, config Config) Question {
	expiry := defaultExpiry
	if call.User != "" || len(approvers) > 0 {
		expiry = defaultExpiryForOthers
	}
	return Question{
		Call: call, Scopes: scopes, Approvers: approvers,
		Expiry: cmp.Or(config.Expiry, expiry).Milliseconds(), GrantExpiry: config.GrantExpiry.Milliseconds(),
	}
}

const (
	selectRequests = "SELECT id, expires, answer, answered_by, used, body, answer_reason FROM requests "
	// openFor takes an agent, a user and the time.
	openFor = "WHERE used = 0 AND agent = $1 AND user_id = $2 AND expires > $3"
)

// CountWaiting counts the unanswered requests of a call's agent and user.
func CountWaiting(tx store.Tx, now time.Time, call audit.Record) int64 {
	const sql = "SELECT count(*) FROM requests " + openFor + " AND answer = ''"
	return store.Number(tx, sql, call.Agent, call.User, now.UnixMilli())
}

// File stores a request. held is kept until the request closes. The caller holds the agent's lock.
func File(tx store.Tx, now time.Time, id string, fingerprint []byte, q Question, held []byte) {
	q.Call.Time = now.UTC()
	body, err := json.Marshal(&q, jsontext.AllowInvalidUTF8(true))
	tx.Fail(err)
	tx.Exec("INSERT INTO requests VALUES ($1, $2, $3, $4, $5, '', '', 0, $6, $7, '', $8)",
		id, q.Call.Agent, fingerprint, now.UnixMilli(), now.UnixMilli()+q.Expiry, string(body), q.Call.User, held)
}

// Find returns the open request for a call, if there is one. The caller holds the agent's lock.
func Find(tx store.Tx, now time.Time, call audit.Record, fingerprint []byte) Request {
	const sql = selectRequests + openFor + " AND fingerprint = $4 LIMIT 1 FOR UPDATE"
	for row := range tx.Query(sql, call.Agent, call.User, now.UnixMilli(), fingerprint) {
		return scan(tx, now, row)
	}
	return Request{}
}

// Spend uses up a request's answer. If it had none, it gets the one that settled the call some other way.
func Spend(tx store.Tx, id string, reply Reply) {
	const answer = "UPDATE requests SET answer = $2, answered_by = $3 WHERE id = $1 AND answer = ''"
	if tx.Exec(answer, id, string(reply.Answer), store.Name(reply.By.Name)) > 0 {
		Answers.Signal(tx)
	}
	tx.Exec("UPDATE requests SET used = $2, held_call = $3 WHERE id = $1", id, spent, []byte{})
}

func scan(tx store.Tx, now time.Time, row store.Row) Request {
	var q Question
	tx.Fail(json.Unmarshal(row.Bytes(5), &q))
	r := Request{
		ID: row.Text(0), Status: Approved, Call: q.Call, Approvers: q.Approvers, Expires: time.UnixMilli(row.Int(1)).UTC(),
		Answer: Answer(row.Text(2)), AnsweredBy: row.Text(3), Reason: row.Text(6), Used: row.Int(4) == spent, question: q,
	}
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
	return r
}

func get(tx store.Tx, now time.Time, id, lock string) (Request, error) {
	for row := range tx.Query(selectRequests+"WHERE id = $1"+lock, store.Name(strings.ToLower(id))) {
		return scan(tx, now, row), nil
	}
	return Request{}, NotFound(id)
}

// NotFound is the error for a request that isn't there, or isn't for whoever asks.
func NotFound(id string) error { return fmt.Errorf("request %q: %w", id, store.ErrNotFound) }

// Get returns one request.
func Get(tx store.Tx, now time.Time, id string) (Request, error) { return get(tx, now, id, "") }

// Held returns what [File] was given to keep, or nothing once the request has closed.
func Held(tx store.Tx, now time.Time, id string) []byte {
	const sql = "SELECT held_call FROM requests WHERE id = $1 AND used = 0 AND expires > $2"
	for row := range tx.Query(sql, id, now.UnixMilli()) {
		return row.Bytes(0)
	}
	return nil
}

// Waiting lists the requests that can still be answered, oldest first.
func Waiting(tx store.Tx, now time.Time) (requests []Request) {
	const sql = selectRequests + "WHERE used = 0 AND answer = '' AND expires > $1 ORDER BY created, id"
	for row := range tx.Query(sql, now.UnixMilli()) {
		requests = append(requests, scan(tx, now, row))
	}
	return requests
}

// Take stores a person's answer, and the grants that it makes.
func Take(tx store.Tx, now time.Time, id string, reply Reply) (Request, error) {
	r, err := get(tx, now, id, " FOR UPDATE")
	if err == nil {
		err = reply.By.CheckAnswerer(r)
	}
	switch {
	case err != nil:
		return r, err
	case reply.Answer == Always && len(r.Scopes) == 0:
		return r, ErrNotGrantable
	case reply.Answer == Always:
		Allow(tx, now, r.question, reply.By.Name)
	}
	return setAnswer(tx, now, r, reply)
}

func setAnswer(tx store.Tx, now time.Time, r Request, reply Reply) (Request, error) {
	tx.Exec("UPDATE requests SET answer = $2, answered_by = $3, answer_reason = $4, expires = $5 WHERE id = $1", r.ID,
		string(reply.Answer), store.Name(reply.By.Name), store.Text(reply.Reason), now.UnixMilli()+r.question.Expiry)
	Answers.Signal(tx)
	return Get(tx, now, r.ID)
}

// AnswerCovered answers, and returns, each waiting request of a call's agent and user that standing grants cover.
func AnswerCovered(tx store.Tx, now time.Time, call audit.Record) (answered []Request) {
	const sql = selectRequests + openFor + " AND answer = '' FOR UPDATE"
	for _, row := range slices.Collect(tx.Query(sql, call.Agent, call.User, now.UnixMilli())) {
		r := scan(tx, now, row)
		if by := GrantedBy(tx, now, r.question.Scopes); by != "" {
			r, err := setAnswer(tx, now, r, Reply{Answer: Always, By: Person{Name: by}})
			tx.Fail(err)
			answered = append(answered, r)
		}
	}
	return answered
}

// Lapse closes a request, and takes away any answer that it has.
func Lapse(tx store.Tx, id string) { lapseWhere(tx, "id = $3", id) }

// LapseAll does so for all of an agent's open requests.
func LapseAll(tx store.Tx, agent string) { lapseWhere(tx, "agent = $3", agent) }

func lapseWhere(tx store.Tx, condition, arg string) {
	const sql = "UPDATE requests SET used = $1, held_call = $2, answer = '', answered_by = '' WHERE used = 0 AND "
	tx.Exec(sql+condition, lapsed, []byte{}, arg)
	Answers.Signal(tx)
}

// Sweep deletes what has expired.
func Sweep(tx store.Tx, now time.Time) {
	tx.Exec("UPDATE requests SET used = $2, held_call = $3 WHERE used = 0 AND expires <= $1",
		now.UnixMilli(), lapsed, []byte{})
	tx.Exec("DELETE FROM requests WHERE used IN (1, 2) AND expires < $1", now.Add(-keptClosed).UnixMilli())
	tx.Exec("DELETE FROM grants WHERE expires < $1", now.UnixMilli())
}
