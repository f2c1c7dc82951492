package approval

import (
	"fmt"
	"strings"
	"time"

	"github.com/trilock-project/trilock/internal/state/store"
)

// A Bound is a [Scope] tied to an agent, a user, a tool and its approvers, by a hash whose key isn't in the database.
type Bound struct {
	Hash        []byte `json:"hash"`
	Description string `json:"description"`
	Logged      string `json:"logged"`
}

// Allow grants a question's scopes.
func Allow(tx store.Tx, now time.Time, q Question, by string) {
	for _, scope := range q.Scopes {
		tx.Exec(`INSERT INTO grants VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) ON CONFLICT (hash)
			DO UPDATE SET author = excluded.author, created = excluded.created, expires = excluded.expires`,
			scope.Hash, store.NewID(), q.Call.Agent, store.Name(q.Call.Tool), scope.Description, store.Name(by),
			now.UnixMilli(), store.Expiry(now, time.Duration(q.GrantExpiry)*time.Millisecond),
			q.Call.User, q.Approvers.String(), scope.Logged)
	}
}

// GrantedBy returns who granted the last of the scopes if all are granted, and otherwise "".
func GrantedBy(tx store.Tx, now time.Time, scopes []Bound) (by string) {
	for _, scope := range scopes {
		by = ""
		for row := range tx.Query("SELECT author FROM grants WHERE hash = $1 AND expires > $2", scope.Hash, now.UnixMilli()) {
			by = row.Text(0)
		}
		if by == "" {
			break
		}
	}
	return by
}

const grantColumns = "id, agent, tool, scope, author, created, expires, logged_scope, user_id, approvers"

func scanGrant(row store.Row) Grant {
	g := Grant{ID: row.Text(0), Agent: row.Text(1), Tool: row.Text(2), Scope: row.Text(3), By: row.Text(4),
		Created: time.UnixMilli(row.Int(5)).UTC(), Logged: row.Text(7),
		User: row.Text(8), Approvers: ParseGroups(row.Text(9))}
	if expires := row.Int(6); expires != store.Never {
		g.Expires = time.UnixMilli(expires).UTC()
	}
	return g
}

// Grants lists the grants in force, oldest first.
func Grants(tx store.Tx, now time.Time) (grants []Grant) {
	for row := range tx.Query("SELECT "+grantColumns+" FROM grants WHERE expires > $1 ORDER BY created, scope", now.UnixMilli()) {
		grants = append(grants, scanGrant(row))
	}
	return grants
}

// Revoke deletes a grant, and returns it.
func Revoke(tx store.Tx, id string) (Grant, error) {
	for row := range tx.Query("DELETE FROM grants WHERE id = $1 RETURNING "+grantColumns, store.Name(strings.ToLower(id))) {
		return scanGrant(row), nil
	}
	return Grant{}, fmt.Errorf("grant %q: %w", id, store.ErrNotFound)
}

// RevokeAll deletes an agent's grants, and returns them.
func RevokeAll(tx store.Tx, agent string) (grants []Grant) {
	for row := range tx.Query("DELETE FROM grants WHERE agent = $1 RETURNING "+grantColumns, agent) {
		grants = append(grants, scanGrant(row))
	}
	return grants
}
