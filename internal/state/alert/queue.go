package alert

import (
	"cmp"
	"crypto/cipher"
	"encoding/hex"
	"math"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/store"
)

const (
	defaultFold = time.Minute
	// Someone waits on an approval, so those have a lane of their own that folds only briefly.
	approvalFold = 5 * time.Second
	// An application acts on each answer, so none may be left out of a message.
	neverFolded time.Duration = 0
	// lease is how long a claim keeps others from sending the same message.
	lease      = 3 * sendTimeout
	maxBackoff = time.Hour
	// A channel that has refused for this long has most likely been taken out of the policy.
	giveUpAfter = 7 * 24 * time.Hour
)

// A Queue stores each alert with its channel, encrypted, so that any process with the store can deliver it.
type Queue struct{ Key []byte }

// AddEvent queues a stored event for the general channels, if it is severe enough, and says whether it did.
func (q Queue) AddEvent(tx store.Tx, config Config, event audit.Record) bool {
	if event.Severity < cmp.Or(config.Severity, audit.Critical) {
		return false
	}
	return q.add(tx, config.channelsOf(nil), "events", config.fold(), event.ID, newItem(event))
}

// AddRequest queues the stored record of a call that waits. A request for groups goes to their channels
// alone, and there it is the call as approvers see it.
func (q Queue) AddRequest(tx store.Tx, config Config, call, shown audit.Record, groups approval.Groups) bool {
	if len(groups) == 0 && !config.Approvals {
		return false
	}
	item := newItem(call)
	if len(groups) > 0 {
		item.Details, item.Arguments = excerpt(shown.Reason), excerpt(string(shown.Arguments))
	}
	item.Type, item.Request = typeApproval, call.Request
	if config.ConsoleURL != "" {
		item.Link = strings.TrimRight(config.ConsoleURL, "/") + "/#/inbox/" + call.Request
	}
	fold := min(config.fold(), approvalFold)
	return q.add(tx, config.channelsOf(groups), "requests", fold, call.ID, item)
}

// SealAnswerChannels returns, encrypted, the channels that get answers, or nil if there are none.
// A request keeps them, since whoever answers it may have no policy.
func (q Queue) SealAnswerChannels(tx store.Tx, config Config) []byte {
	var channels []Channel
	for _, channel := range config.Channels {
		if channel.Answers {
			channels = append(channels, channel.resolved())
		}
	}
	if len(channels) == 0 {
		return nil
	}
	return q.seal(tx, channels, "answers")
}

// AddAnswer queues the stored record of an answer for the sealed channels.
func (q Queue) AddAnswer(tx store.Tx, sealed []byte, answer audit.Record, reason string) bool {
	if len(sealed) == 0 {
		return false
	}
	var channels []Channel
	q.open(tx, sealed, "answers", &channels)
	item := newItem(answer)
	item.Request, item.Answer, item.By, item.Reason, item.Details = answer.Request, answer.Details, answer.By, reason, ""
	return q.add(tx, channels, "answers", neverFolded, answer.ID, item)
}

// add queues an item in one lane of each channel. Each lane has its own messages and retries.
func (q Queue) add(tx store.Tx, channels []Channel, lane string, fold time.Duration, record int64, item Item) bool {
	body, err := json.Marshal(item, jsontext.AllowInvalidUTF8(true))
	tx.Fail(err)
	for _, channel := range channels {
		channel = channel.resolved()
		id := hex.EncodeToString(store.MAC(q.Key, channel.Type, channel.URL, channel.URLEnv, lane)[:16])
		tx.Exec(`INSERT INTO channels VALUES ($1, $2, $3, 0, 0, '', '')
			ON CONFLICT (id) DO UPDATE SET destination = excluded.destination, fold = excluded.fold`,
			id, q.seal(tx, channel, id), fold.Milliseconds())
		tx.Exec("INSERT INTO alerts VALUES ($1, $2, '', $3) ON CONFLICT DO NOTHING", id, record, string(body))
	}
	return len(channels) > 0
}

func (q Queue) seal(tx store.Tx, value any, label string) []byte {
	text, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true))
	tx.Fail(err)
	return q.cipher().Seal(nil, nil, text, []byte(label))
}

func (q Queue) open(tx store.Tx, sealed []byte, label string, value any) {
	text, err := q.cipher().Open(nil, nil, sealed, []byte(label))
	tx.Fail(err)
	tx.Fail(json.Unmarshal(text, value))
}

func (q Queue) cipher() cipher.AEAD { return store.Cipher(store.MAC(q.Key, "destination")) }

// A Backlog is what waits for one channel.
type Backlog struct {
	Channel string `json:"channel"`
	Alerts  int64  `json:"alerts"`
	// Problem is why the last attempt failed, if it did.
	Problem string    `json:"problem,omitempty"`
	Due     time.Time `json:"due"`
}

const withAlerts = " FROM channels WHERE EXISTS (SELECT 1 FROM alerts WHERE channel = channels.id)"

// Backlogs lists the channels that have alerts waiting, the one that is due first at the front.
func (q Queue) Backlogs(tx store.Tx) (backlogs []Backlog) {
	for row := range tx.Query("SELECT id, destination, due, problem, (SELECT count(*) FROM alerts WHERE channel = channels.id)" + withAlerts + " ORDER BY due") {
		backlogs = append(backlogs, Backlog{q.channel(tx, row).Label(), row.Int(4), row.Text(3), time.UnixMilli(row.Int(2))})
	}
	return backlogs
}

func (q Queue) channel(tx store.Tx, row store.Row) (channel Channel) {
	q.open(tx, row.Bytes(1), row.Text(0), &channel)
	return channel
}

// Waiting says whether any alert is undelivered.
func Waiting(tx store.Tx) bool { return store.Number(tx, "SELECT record FROM alerts LIMIT 1") > 0 }

// A Delivery is a message that one process has claimed.
type Delivery struct {
	Channel  Channel
	Message  Message
	id       string
	fold     time.Duration
	attempts int64
}

// Claim folds all that waits for each channel that is due into one message, and leases it to the caller.
func (q Queue) Claim(tx store.Tx, now time.Time) (deliveries []Delivery) {
	// A time too far ahead for any wait was set before the clock stepped back.
	for row := range tx.Query("SELECT id, destination, fold, attempts, message"+withAlerts+" AND (due <= $1 OR due > $1 + fold + $2) FOR UPDATE SKIP LOCKED",
		now.UnixMilli(), maxBackoff.Milliseconds()) {
		deliveries = append(deliveries, Delivery{q.channel(tx, row), Message{ID: row.Text(4)}, row.Text(0),
			time.Duration(row.Int(2)) * time.Millisecond, row.Int(3)})
	}
	for i := range deliveries {
		id, m := deliveries[i].id, &deliveries[i].Message
		if m.ID == "" {
			m.ID = "msg_" + store.NewID() + store.NewID()
			most := int64(math.MaxInt64)
			if deliveries[i].fold == neverFolded {
				most = maxShown
			}
			tx.Exec(`UPDATE alerts SET message = $2 WHERE channel = $1
				AND record IN (SELECT record FROM alerts WHERE channel = $1 ORDER BY record LIMIT $3)`, id, m.ID, most)
		}
		tx.Exec("UPDATE channels SET message = $2, due = $3 WHERE id = $1", id, m.ID, now.Add(lease).UnixMilli())
		for row := range tx.Query("SELECT body, count(*) OVER () FROM alerts WHERE channel = $1 AND message = $2 ORDER BY record LIMIT $3", id, m.ID, int64(maxShown)) {
			var item Item
			tx.Fail(json.Unmarshal(row.Bytes(0), &item))
			m.Items, m.Count = append(m.Items, item), row.Int(1)
		}
	}
	return deliveries
}

// Done stores how an attempt went. It says whether it gave up on a message that couldn't be sent.
func (d Delivery) Done(tx store.Tx, now time.Time, failure error) (dropped bool) {
	const update = "UPDATE channels SET due = $3, attempts = $4, message = $5, problem = $6 WHERE id = $1 AND message = $2"
	if failure != nil && now.Sub(d.Message.Items[0].Time) < giveUpAfter {
		backoff := min(time.Second<<min(d.attempts, 12), maxBackoff)
		tx.Exec(update, d.id, d.Message.ID, now.Add(backoff).UnixMilli(), d.attempts+1, d.Message.ID, store.Text(failure.Error()))
		return false
	}
	tx.Exec(update, d.id, d.Message.ID, now.Add(d.fold).UnixMilli(), int64(0), "", "")
	tx.Exec("DELETE FROM alerts WHERE channel = $1 AND message = $2", d.id, d.Message.ID)
	return failure != nil
}

// Return gives up the lease on a message whose attempt was cut short.
func (d Delivery) Return(tx store.Tx) {
	tx.Exec("UPDATE channels SET due = 0 WHERE id = $1 AND message = $2", d.id, d.Message.ID)
}
