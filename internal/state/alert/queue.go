package alert

import (
	"cmp"
	"crypto/cipher"
	"encoding/hex"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/store"
)

const (
	defaultFold = time.Minute
	// Someone waits on an approval, so those have a lane of their own that folds only briefly.
	approvalFold = 5 * time.Second
	// lease is how long a claim keeps others from sending the same message.
	lease      = 3 * sendTimeout
	maxBackoff = time.Hour
	// A channel that has refused for this long has most likely been taken out of the policy.
	giveUpAfter = 7 * 24 * time.Hour
)

// A Queue stores each alert with its channel, encrypted, so that any process with the store can deliver it.
type Queue struct{ Key []byte }

// Add queues a stored record for each channel, if the config asks for it, and says whether it did.
func (q Queue) Add(tx store.Tx, config Config, r audit.Record) bool {
	waiting, fold := r.Kind == audit.KindCall, cmp.Or(config.Fold, defaultFold)
	if len(config.Channels) == 0 || waiting && !config.Approvals || !waiting && r.Severity < cmp.Or(config.Severity, audit.Critical) {
		return false
	}
	if waiting {
		fold = min(fold, approvalFold)
	}
	body, err := json.Marshal(newItem(r, config), jsontext.AllowInvalidUTF8(true))
	tx.Fail(err)
	for _, channel := range config.Channels {
		channel = channel.resolved()
		id := hex.EncodeToString(store.MAC(q.Key, channel.Type, channel.URL, channel.URLEnv, strconv.FormatBool(waiting))[:16])
		destination, err := json.Marshal(channel, jsontext.AllowInvalidUTF8(true))
		tx.Fail(err)
		tx.Exec(`INSERT INTO channels VALUES ($1, $2, $3, 0, 0, '', '')
			ON CONFLICT (id) DO UPDATE SET destination = excluded.destination, fold = excluded.fold`,
			id, q.cipher().Seal(nil, nil, destination, []byte(id)), fold.Milliseconds())
		tx.Exec("INSERT INTO alerts VALUES ($1, $2, '', $3) ON CONFLICT DO NOTHING", id, r.ID, string(body))
	}
	return true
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
	destination, err := q.cipher().Open(nil, nil, row.Bytes(1), row.Bytes(0))
	tx.Fail(err)
	tx.Fail(json.Unmarshal(destination, &channel))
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
		deliveries = append(deliveries, Delivery{q.channel(tx, row), Message{ID: row.Text(4)}, row.Text(0), time.Duration(row.Int(2)) * time.Millisecond, row.Int(3)})
	}
	for i := range deliveries {
		id, m := deliveries[i].id, &deliveries[i].Message
		if m.ID == "" {
			m.ID = "msg_" + store.NewID() + store.NewID()
			tx.Exec("UPDATE alerts SET message = $2 WHERE channel = $1", id, m.ID)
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
