package doctor

import (
	"os"
	"testing"
)

func TestAProjectsFileDoesntDenyEveryTrial(t *testing.T) {
	m := newMachine(t)
	m.ok(os.WriteFile(".trilock.yaml", []byte("files: {deny: [notes]}"), 0o600))
	m.expect(m.run(sound))
	m.expect(m.run(sound, `network: {allow: ["*"]}`), "network")
}
