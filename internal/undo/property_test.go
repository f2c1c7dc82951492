package undo

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// A task is one use of a history by a process that is about to be killed.
type task struct {
	Top, Begin, Finish string
	Undo               []uint64
}

func (t task) run() (err error) {
	h := historyIn(t.Top)
	switch {
	case t.Begin != "":
		_, err = beginAs(h, t.Begin, Reach{Folders: h.Project()})
	case t.Finish != "":
		_, err = h.Finish(ctx, t.Finish)
	default:
		_, _, err = h.Undo(ctx, Request{Calls: t.Undo})
	}
	return err
}

func TestMain(m *testing.M) {
	if text := os.Getenv("UNDO_TEST_TASK"); text != "" {
		var t task
		if err := json.Unmarshal([]byte(text), &t); err != nil {
			panic(err)
		}
		fmt.Println("started")
		if err := t.run(); err != nil {
			panic(err)
		}
		return
	}
	os.Exit(m.Run())
}

// A killer runs tasks in other processes, and kills each at a random moment.
type killer struct {
	// patience follows how long each kind of task takes, so that kills land all over it.
	patience [3]time.Duration
	kills    int
}

func (k *killer) run(p *project, kind int, t task) {
	t.Top = filepath.Dir(p.Workspace)
	text, err := json.Marshal(t)
	p.must(err)
	var complaints strings.Builder
	child := exec.Command(os.Args[0])
	child.Env, child.Stderr = []string{"UNDO_TEST_TASK=" + string(text), "GORACE=atexit_sleep_ms=0"}, &complaints
	output, err := child.StdoutPipe()
	p.must(err)
	p.must(child.Start())
	_, _ = bufio.NewReader(output).ReadString('\n') // a failure shows in complaints
	time.Sleep(rand.N(k.patience[kind] + time.Millisecond))
	_ = child.Process.Kill() // it may be done
	if child.Wait() != nil {
		k.kills++
		k.patience[kind] += k.patience[kind]/10 + time.Millisecond/4
	} else {
		k.patience[kind] = k.patience[kind] * 2 / 3
	}
	p.equal(complaints.String(), "")
}

// disturb makes random changes under a folder. Those that don't fit the tree fail, which is fine.
func disturb(random *rand.Rand, folder string, changes int) {
	pick := func() string {
		path := folder
		for range 1 + random.IntN(3) {
			if info, err := os.Lstat(path); err == nil && !info.IsDir() {
				break
			}
			path = filepath.Join(path, string(rune('a'+random.IntN(4))))
		}
		return path
	}
	for range changes {
		path := pick()
		_ = os.MkdirAll(filepath.Dir(path), 0o755)
		switch random.IntN(9) {
		case 0:
			_ = os.RemoveAll(path)
		case 1:
			_ = os.Rename(path, pick())
		case 2:
			_ = os.RemoveAll(path)
			_ = os.Mkdir(path, 0o750)
		case 3:
			_ = os.RemoveAll(path)
			_ = os.Symlink(fmt.Sprint("/nowhere/", random.IntN(9)), path)
		case 4:
			_ = os.Chmod(path, 0o700|os.FileMode(random.IntN(0o100)))
		default: // sizes repeat, so that only the times tell versions apart
			content := make([]byte, []int{0, 8, 8, 20000}[random.IntN(4)])
			for i := range content {
				content[i] = byte(random.IntN(16))
			}
			_ = os.WriteFile(path, content, 0o644)
		}
	}
}

// inParallel makes calls at once, each in a folder of its own. One gets a checkpoint.
func inParallel(p *project, random *rand.Rand, round int) {
	var calls sync.WaitGroup
	for i := range 4 {
		folder, own := p.path(string(rune('w'+i))), rand.New(rand.NewPCG(random.Uint64(), 0))
		calls.Go(func() {
			key, reach := fmt.Sprint(round, "/", i), Reach{Targets: []string{folder}}
			if i == 0 {
				reach = Reach{Folders: p.Project()}
			}
			_, beginErr := beginAs(p.History, key, reach)
			disturb(own, folder, 6)
			if _, err := p.Finish(ctx, key); beginErr != nil || err != nil {
				p.Error(beginErr, err)
			}
		})
	}
	calls.Wait()
}

// The changes are seeded. Where a kill lands is up to the machine.
func TestRandomChangesUndosAndKillsLoseNothing(t *testing.T) {
	wanted := 200
	if testing.Short() {
		wanted = 20
	}
	p, random, k := newProject(t), rand.New(rand.NewPCG(1, 1)), &killer{}
	disturb(random, p.Workspace, 60)
	first := p.tree()
	for round := 0; k.kills < wanted; round++ {
		before, earlier := p.tree(), len(p.ids())
		if round%4 == 3 {
			inParallel(p, random, round)
		} else {
			key := fmt.Sprint(round)
			k.run(p, 0, task{Begin: key})
			p.is(before)
			p.must(task{Top: filepath.Dir(p.Workspace), Begin: key}.run())
			disturb(random, p.Workspace, 20)
			k.run(p, 1, task{Finish: key})
		}
		after, ids := p.tree(), p.ids()
		ids = ids[:len(ids)-earlier]
		switch random.IntN(4) {
		case 0:
			p.restores(after, p.restores(before, ids...))
		case 1, 2:
			k.run(p, 2, task{Undo: ids})
			k.run(p, 2, task{Undo: ids})
			p.restores(before, ids...)
		}
	}
	p.restores(first, p.ids()...)
}
