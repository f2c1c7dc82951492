package operation

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"strings"
)

// A Caller says on whose behalf something happens. Every field may be empty.
type Caller struct {
	// Agent is what quotas, approvals and pauses apply to. It defaults to "agent".
	Agent string
	// Role defaults to the policy's.
	Role string
	// Session names the conversation, whose data flow all processes on one store share. With none,
	// all of the agent's calls through one guard are one conversation.
	Session string
	// Trace and Source go into the audit log: a trace id, and the way in, such as "hook:claude".
	Trace, Source string
	// Span is the id of the caller's own span in that trace.
	Span string
	// User is the person whom the agent serves. The application names them, and the model never does.
	User *User
}

// UserID is empty for a caller that has no user.
func (c Caller) UserID() string {
	if c.User == nil {
		return ""
	}
	return c.User.ID
}

// A User is an application's end user. In JSON it is one object: `id`, beside the attributes.
type User struct {
	ID string
	// Attributes are what else a policy may read of the user, such as a tenant or a tier.
	Attributes map[string]any
}

// ParseUser reads an id, or a user's JSON. It returns nil for empty text.
func ParseUser(text string) (*User, error) {
	switch text = strings.TrimSpace(text); {
	case text == "":
		return nil, nil
	case !strings.HasPrefix(text, "{"):
		return &User{ID: text}, nil
	}
	user := new(User)
	return user, json.Unmarshal([]byte(text), user)
}

// Fields returns the attributes with the id, as a policy's conditions see them.
func (u User) Fields() map[string]any {
	fields := make(map[string]any, len(u.Attributes)+1)
	maps.Copy(fields, u.Attributes)
	fields["id"] = u.ID
	return fields
}

// MarshalJSON writes [User.Fields].
func (u User) MarshalJSON() ([]byte, error) { return json.Marshal(u.Fields()) }

// UnmarshalJSON takes an id that is a string or a number. Numbers among the attributes become [json.Number].
func (u *User) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	*u = User{}
	err := decoder.Decode(&u.Attributes)
	switch id := u.Attributes["id"].(type) {
	case string:
		u.ID = id
	case json.Number:
		u.ID = id.String()
	}
	delete(u.Attributes, "id")
	if err != nil || u.ID == "" {
		return errors.New("a user is an object with an `id`")
	}
	return nil
}

// ParseTraceparent returns the ids in a W3C traceparent, or nothing if it isn't valid.
func ParseTraceparent(text string) (trace, span string) {
	if len(text) < 55 || text[:2] == "ff" || text[2] != '-' || text[35] != '-' || text[52] != '-' {
		return "", ""
	}
	trace, span = text[3:35], text[36:52]
	if !IsTraceID(trace, 32) || !IsTraceID(span, 16) {
		return "", ""
	}
	return strings.Clone(trace), strings.Clone(span)
}

// IsTraceID reports whether id has this many small hex digits, not all of them 0.
func IsTraceID(id string, digits int) bool {
	return len(id) == digits && strings.Trim(id, "0123456789abcdef") == "" && strings.Trim(id, "0") != ""
}
