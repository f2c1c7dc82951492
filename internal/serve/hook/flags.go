package hook

// Flags are what a person chose for a hook.
type Flags struct {
	Policy, Store, Server, KeyFile string
	// Agent is the name in the audit log, quotas and pauses. It defaults to the host's.
	Agent, Role string
	// Ask says where a question goes. Empty picks the host's prompt where a person is known to see it.
	Ask     string
	Sandbox bool
}

// The values of [Flags.Ask].
const (
	AskHost  = "host"
	AskStore = "store"
)

// Words returns the flags that are set, for a command line.
func (f Flags) Words() (words []string) {
	for _, flag := range [][]string{
		{"--policy", f.Policy}, {"--store", f.Store}, {"--server", f.Server}, {"--key-file", f.KeyFile},
		{"--agent", f.Agent}, {"--role", f.Role}, {"--ask", f.Ask},
	} {
		if flag[1] != "" {
			words = append(words, flag...)
		}
	}
	if f.Sandbox {
		words = append(words, "--sandbox")
	}
	return words
}
