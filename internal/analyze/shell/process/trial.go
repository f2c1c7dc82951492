package process

import "github.com/trilock-project/trilock/internal/operation"

// trialWork is what all of a command's scripts on the disk may cost together.
const trialWork = maxWork / 16

// A Trial follows a script on the disk, of which only what it surely does counts.
type Trial struct {
	// Urged means that the script is told to go ahead, so that what it does on request counts too.
	Urged bool
	begun map[string]bool
}

// Begin reports whether the trial meets this script for the first time.
func (t *Trial) Begin(script string) bool {
	first := !t.begun[script]
	put(&t.begun, script, true)
	return first
}

// Try runs body as a trial, and returns its operations without recording them. It leaves the process as it
// was. A limit or an error ends only the trial.
func (p *Process) Try(trial *Trial, body func()) (ops []operation.Operation) {
	outer, start := *p, maxWork-trialWork+p.tried
	defer func() {
		cause := recover()
		if _, failed := cause.(failure); cause != nil && !failed {
			panic(cause)
		}
		ops = p.ops
		outer.tried += p.work - start
		*p = outer
	}()
	p.Trial, p.work, p.disk = trial, start, disk{}
	p.ops, p.listedReads, p.Jumps, p.Stdout, p.Files.Denies, p.Dead = nil, nil, nil, nil, nil, false
	body()
	return nil
}
