package operation

// A Verdict is the guard's answer to a call. Anything but Allow keeps the tool from running.
type Verdict string

// The verdicts. Deny beats Ask, and Ask beats Allow.
const (
	Allow Verdict = "allow"
	Ask   Verdict = "ask"
	Deny  Verdict = "deny"
)

// Beats reports whether v is stricter than other. An empty verdict counts as Allow.
func (v Verdict) Beats(other Verdict) bool {
	return v == Deny && other != Deny || v == Ask && other != Ask && other != Deny
}

// Words lists the verdicts.
func (Verdict) Words() []string { return []string{"allow", "ask", "deny"} }
