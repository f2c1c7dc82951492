package undo

import "testing"

func TestAgentMade(t *testing.T) {
	p := newProject(t)
	p.write("mine", "the user's")
	p.write("old", "the user's too")
	p.call("echo one >made; echo other >edited; echo more >>mine; mv old moved")
	p.write("edited", "by the user")
	p.call("echo two >>made; echo more >>edited")
	for name, want := range map[string]bool{"made": true, "mine": false, "moved": false, "edited": false, "none": false} {
		made, err := p.AgentMade(t.Context(), []string{p.path(name)}, func(string, []byte) bool { return false })
		if made != want || err != nil {
			t.Errorf("%s: got %v, %v", name, made, err)
		}
	}
}
