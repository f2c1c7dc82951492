package central

import (
	"strings"
	"testing"
)

func TestARefusedAddressKeepsItsPassword(t *testing.T) {
	for _, address := range []string{"ada:hunter2@guard.example", "https://ada:hunter2%@guard.example", "http://ada:hunter2@guard.example"} {
		if _, err := NewClient(address, "key"); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", address, err)
		}
	}
}
