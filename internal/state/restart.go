package state

import (
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/store"
)

// creator starts a new store's log, with the secret in a key file or a new one. If the key has had a log
// here before, the new one opens with a critical event that says so.
func creator(keyFile string, hadLog func() bool) func(store.Tx) error {
	return func(tx store.Tx) error {
		restarted, fresh := hadLog(), make([]byte, secretSize)
		_, _ = rand.Read(fresh) // it never fails
		secret, err := keepSecret(keyFile, fresh)
		if err != nil {
			return err
		}
		log := audit.New(secret)
		log.Create(tx)
		if !restarted {
			return nil
		}
		writer := log.Writer(tx, time.Now())
		event, err := json.Marshal(writer.Append(audit.Record{
			Kind: audit.KindEvent, Severity: audit.Critical, Type: audit.TypeTampering, Action: audit.ActionWarn,
			Rule: audit.RuleRestarted, Details: "The audit log was restarted: the store's key was there, but its database was gone.",
		}))
		writer.Flush()
		tx.Exec("INSERT INTO pairs VALUES ('alerts', 'restart', $1, $2)", int64(store.Never), event)
		return err
	}
}

// announceRestart queues the alert for a restarted log. Whoever restarted it may have had no policy, and so no channels.
func (b *batch) announceRestart(c Actor) {
	if len(c.settings().Alerts.Channels) == 0 {
		return
	}
	var event audit.Record
	for row := range b.Query("DELETE FROM pairs WHERE namespace = 'alerts' AND name = 'restart' RETURNING value") {
		b.Fail(json.Unmarshal(row.Bytes(0), &event))
	}
	if event.ID != 0 {
		b.alert(c, event)
	}
}

// A storeList is the file beside a PostgreSQL key that names the stores which it has opened. Such a key
// may be made before its store, so it doesn't show by itself that there was one.
type storeList string

func storesOf(keyFile string) storeList { return storeList(keyFile + ".stores") }

func (l storeList) has(name string) bool {
	text, _ := os.ReadFile(string(l)) // with no file, no store is known
	return strings.Contains(string(text), fmt.Sprintf("%q\n", name))
}

// add does nothing where the key's folder is read-only.
func (l storeList) add(name string) {
	if l.has(name) {
		return
	}
	file, err := os.OpenFile(string(l), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err == nil {
		_, _ = fmt.Fprintf(file, "%q\n", name)
		_ = file.Close()
	}
}
