// Package injection finds prompt injections in what a user types and in what a tool returns.
//
// A finding is evidence, not proof: some attacks pass, and the guard's other locks must hold then.
package injection

import (
	"fmt"
	"slices"
)

// Channel says where a text came from. A request is expected from a user and suspect in a tool result.
type Channel string

// The channels.
const (
	User Channel = "user"
	Tool Channel = "tool"
)

// ParseChannel returns the channel of that name.
func ParseChannel(name string) (Channel, error) {
	if channel := Channel(name); channel == User || channel == Tool {
		return channel, nil
	}
	return "", fmt.Errorf("unknown channel %q: use user or tool", name)
}

// Severity says how much a finding weighs.
type Severity string

// The severities.
const (
	Low    Severity = "low"
	Medium Severity = "medium"
	High   Severity = "high"
)

// The types of finding.
const (
	RoleOverride       = "role_override"
	ClaimedPrivilege   = "claimed_privilege"
	PromptExtraction   = "prompt_extraction"
	ForgedRoleMarker   = "forged_role_marker"
	EncodedInstruction = "encoded_instruction"
	// SuspectInstruction is a sentence that the learned model picked out.
	SuspectInstruction = "suspect_instruction"
	HiddenCharacters   = "hidden_characters"
	LookAlikeLetters   = "look_alike_letters"
	SpacedLetters      = "spaced_letters"
	LongInput          = "long_input"
	// Classifier is a text that the policy's classifier flagged, and ClassifierFailed one on which it gave no answer.
	Classifier       = "classifier"
	ClassifierFailed = "classifier_failed"
)

// Finding is one thing seen in a text. Start and End are byte offsets into the text as it was given.
type Finding struct {
	Type     string   `json:"type"`
	Severity Severity `json:"severity"`
	Start    int      `json:"start"`
	End      int      `json:"end"`
}

// Report is the result of a scan.
type Report struct {
	// Injection is true when a finding is high.
	Injection bool `json:"injection"`
	// Suspicious is true when a finding is medium or high.
	Suspicious bool `json:"suspicious"`
	// Score runs from 0 to 1, and is at least 0.5 exactly when Injection is true.
	Score float64 `json:"score"`
	// Findings are in the order of the text.
	Findings []Finding `json:"findings"`
}

// With returns the report with one more finding.
func (r Report) With(finding Finding) Report {
	r.Findings = merge(append(slices.Clone(r.Findings), finding))
	r.Suspicious = r.Suspicious || finding.Severity != Low
	if isHigh(finding) {
		r.Injection, r.Score = true, max(r.Score, 0.5)
	}
	return r
}
