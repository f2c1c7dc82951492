package trilock_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/trilock-project/trilock"

// layers runs from the bottom up. A package may import its own folder's packages, and those of lower layers.
var layers = [][]string{
	{"internal/operation", "internal/testenv", "internal/wordlist"},
	{"internal/content"},
	{"internal/analyze"},
	{"internal/state"},
	{"internal/policy", "internal/undo"},
	{"internal/hosts"},
	{"internal/engine"},
	{""},
	{"internal/model", "internal/isolate", "internal/rollout"},
	{"sandbox"},
	{"agent"},
	{"internal/serve"},
	{"internal/demo", "internal/doctor"},
	{"cmd", "examples", "train"},
}

func place(path string) (layer int, folder string) {
	path = strings.TrimPrefix(strings.TrimPrefix(path, module), "/")
	for layer, folders := range layers {
		if i := slices.IndexFunc(folders, func(folder string) bool { return strings.HasPrefix(path+"/", folder+"/") }); i >= 0 {
			return layer, folders[i]
		}
	}
	return -1, ""
}

func TestImportsRunOneWay(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		layer, folder := place(paths[0])
		if layer < 0 {
			t.Errorf("%s is in no layer", paths[0])
			continue
		}
		for _, imported := range paths[1:] {
			if below, other := place(imported); strings.HasPrefix(imported, module) && other != folder && below >= layer {
				t.Errorf("%s imports %s, which isn't below it", paths[0], imported)
			}
		}
	}
}
