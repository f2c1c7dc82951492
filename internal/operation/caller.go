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
