package audit

import "github.com/trilock-project/trilock/internal/operation"

// A Basis is what the policy's verdict on a call rested on, so that another policy can judge the call later.
type Basis struct {
	// Verdict, Would and Rule are the policy's own, before approvals and quotas. All are empty for a plain allow.
	Verdict operation.Verdict `json:"verdict,omitempty"`
	Would   operation.Verdict `json:"would,omitempty"`
	Rule    string            `json:"rule,omitempty"`

	Workspace string `json:"workspace,omitempty"`
	// Home is set for a call that was judged on another machine.
	Home string `json:"home,omitempty"`

	// Level is what the tool declared for itself.
	Level string `json:"level,omitempty"`
	// Kinds and Does say how the call was read. Described says that the policy had a part in that,
	// and Unread that it failed.
	Kinds     map[string]string `json:"kinds,omitempty"`
	Does      []string          `json:"does,omitzero"` // nil where nothing is known of the tool
	Described bool              `json:"described,omitzero"`
	Unread    bool              `json:"unread,omitzero"`

	// Facts hold what the files and the conversation showed: for an operation, whether it passed as
	// everyday work, and for a rule on the conversation, whether the call met it.
	Facts map[string]bool `json:"facts,omitempty"`
	// Everyday and Lists are digests of the settings that the facts and the operations depend on.
	Everyday uint32 `json:"everyday,omitzero"`
	Lists    uint32 `json:"lists,omitzero"`
}
