package state

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/store"
)

const (
	followInterval = 200 * time.Millisecond
	// Pruning takes small steps with gaps between them, since every call waits while it holds the lock.
	pruneStep = 2000
	pruneGap  = 5 * time.Millisecond
)

// Records returns one page of the audit log.
func (s *Store) Records(ctx context.Context, f audit.Filter) (audit.Page, error) {
	return read(ctx, s, func(tx store.Tx) (audit.Page, error) { return audit.List(tx, s.log.Keyed(f)), f.Validate() })
}

// NewestFirst yields all the records that a filter selects. It ends at the first error.
func (s *Store) NewestFirst(ctx context.Context, f audit.Filter) iter.Seq2[audit.Record, error] {
	return func(yield func(audit.Record, error) bool) {
		for f, more := f, true; more; {
			page, err := s.Records(ctx, f)
			if err != nil {
				yield(audit.Record{}, err)
				return
			}
			for _, record := range page.Records {
				if !yield(record, nil) {
					return
				}
			}
			f.Before, more = page.Next, page.Next != 0
		}
	}
}

// RecordsByID returns those of some records that are there, each call with its result.
func (s *Store) RecordsByID(ctx context.Context, ids ...int64) ([]audit.Record, error) {
	return read(ctx, s, func(tx store.Tx) ([]audit.Record, error) { return audit.ByID(tx, ids), nil })
}

// Observations counts, by rule, what observe mode would have stopped since a time.
func (s *Store) Observations(ctx context.Context, since time.Time) ([]audit.Observation, error) {
	return read(ctx, s, func(tx store.Tx) ([]audit.Observation, error) { return audit.Observations(tx, since), nil })
}

// Latest returns the newest f.Limit records that a filter selects, over as many pages as it takes, oldest first.
func (s *Store) Latest(ctx context.Context, f audit.Filter) ([]audit.Record, error) {
	var records []audit.Record
	for more := true; more && f.Limit > 0; {
		page, err := s.doublePage(ctx, s.log.Keyed(f))
		if err != nil {
			return nil, err
		}
		records = append(records, page.Records[:min(len(page.Records), f.Limit)]...)
		f.Limit, f.Before, more = f.Limit-len(page.Records), page.Next, page.Next != 0
	}
	slices.Reverse(records)
	return records, nil
}

// doublePage reads two stretches of a text search at once, on two cores. Any other filter gets its one page.
func (s *Store) doublePage(ctx context.Context, f audit.Filter) (audit.Page, error) {
	list := func(f audit.Filter) (audit.Page, error) {
		return read(ctx, s, func(tx store.Tx) (audit.Page, error) { return audit.List(tx, f), nil })
	}
	earlier := f
	var err error
	earlier.Before, err = read(ctx, s, func(tx store.Tx) (int64, error) { return audit.StretchStart(tx, f), nil })
	if err != nil {
		return audit.Page{}, err
	}
	var second audit.Page
	var reading errgroup.Group
	if earlier.Before != 0 {
		reading.Go(func() (err error) {
			second, err = list(earlier)
			return err
		})
	}
	page, err := list(f)
	err = errors.Join(err, reading.Wait())
	if earlier.Before != 0 && page.Next == earlier.Before {
		page = audit.Page{Records: append(page.Records, second.Records...), Next: second.Next}
	}
	return page, err
}

func latest(tx store.Tx, f audit.Filter) (records []audit.Record) {
	for f.Limit > 0 {
		page := audit.List(tx, f)
		records, f.Limit = append(records, page.Records...), f.Limit-len(page.Records)
		if f.Before = page.Next; page.Next == 0 {
			break
		}
	}
	slices.Reverse(records)
	return records
}

// Pages gives take the records that a filter selects, oldest first and some at a time. It reads ahead meanwhile.
func (s *Store) Pages(ctx context.Context, f audit.Filter, withResults bool, take func([]audit.Record) error) error {
	var taking errgroup.Group
	for after := int64(0); ; {
		page, err := read(ctx, s, func(tx store.Tx) ([]audit.Record, error) {
			return audit.After(tx, s.log.Keyed(f), after, withResults), nil
		})
		if err := errors.Join(taking.Wait(), err); err != nil || len(page) == 0 {
			return err
		}
		after = page[len(page)-1].ID
		taking.Go(func() error { return take(page) })
	}
}

// Follow gives show what [Store.Latest] returns, and then each new record once, until ctx ends.
func (s *Store) Follow(ctx context.Context, f audit.Filter, show func([]audit.Record) error) error {
	f = s.log.Keyed(f)
	for seen := (*audit.Position)(nil); ctx.Err() == nil; sleep(ctx, followInterval) {
		records, err := read(ctx, s, func(tx store.Tx) ([]audit.Record, error) {
			from := seen
			position, err := s.log.Position(tx)
			if seen = &position; from == nil {
				return latest(tx, f), err
			}
			return audit.Between(tx, f, *from, position), err
		})
		if err == nil {
			err = show(records)
		}
		if err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

// Position moves soon after records, requests, grants, keys or pauses change, in any process.
func (s *Store) Position(ctx context.Context) (audit.Position, error) { return s.position.get(ctx, s) }

// Summary counts verdicts since a time, in steps of whole minutes.
func (s *Store) Summary(ctx context.Context, since time.Time, step time.Duration) (audit.Summary, error) {
	return read(ctx, s, func(tx store.Tx) (audit.Summary, error) { return audit.Summarize(tx, since, s.now(), step) })
}

// Verify reads the whole log, which must also contain the heads of any earlier exports. Tampering is an [audit.TamperError].
func (s *Store) Verify(ctx context.Context, earlier ...audit.Heads) (audit.Report, error) {
	return read(ctx, s, func(tx store.Tx) (audit.Report, error) { return s.log.Verify(tx, earlier...) })
}

// PublicKey verifies this store's exports.
func (s *Store) PublicKey() ed25519.PublicKey { return s.log.PublicKey() }

// PublicKey returns the key that verifies the exports of the store at a location, without opening or creating it.
func PublicKey(location string) (ed25519.PublicKey, error) {
	name, err := secretFile(location)
	if err != nil {
		return nil, err
	}
	secret, err := readSecret(name)
	if err != nil {
		return nil, err
	}
	return audit.New(secret).PublicKey(), nil
}

// Export writes the whole log as JSON Lines, ending with its signed heads.
func (s *Store) Export(ctx context.Context, to io.Writer) error {
	return s.db.Read(ctx, func(tx store.Tx) error { return s.log.Export(tx, s.now(), to) })
}

// ExportCSV writes the records that a filter selects, for a spreadsheet.
func (s *Store) ExportCSV(ctx context.Context, f audit.Filter, to io.Writer) error {
	return s.db.Read(ctx, func(tx store.Tx) error { return audit.ExportCSV(tx, s.log.Keyed(f), to) })
}

// Prune deletes the records from before a time, and leaves the rest verifiable. It says how many it deleted.
func (s *Store) Prune(ctx context.Context, before time.Time, by string) (total int64, err error) {
	if before.After(s.now()) {
		return 0, fmt.Errorf("%s is in the future", before.Format(time.RFC3339))
	}
	step := int64(pruneStep)
	// On a full disk, pruning takes the room that was set aside for it, and ever smaller steps.
	insist := func(write func() error) (err error) {
		for err = write(); errors.Is(err, store.ErrFull) && step > 1; err = write() {
			s.db.GiveUpReserve()
			step /= 2
		}
		return err
	}
	last, err := read(ctx, s, func(tx store.Tx) (audit.Position, error) { return s.log.Before(tx, before, s.now()) })
	if err != nil {
		return 0, err
	}
	// Recorded first, so that no crash leaves a pruning that nobody owns.
	details := "records from before " + before.UTC().Format(time.RFC3339)
	err = insist(func() error { return s.Admin(ctx, by, "prune", "", details) })
	for after, more := int64(0), true; more && err == nil; time.Sleep(pruneGap) {
		var pruned, reached int64
		err = insist(func() error {
			return s.db.Write(ctx, func(tx store.Tx) (err error) {
				pruned, reached, err = s.log.Prune(tx, last, after, step)
				if reached == 0 {
					audit.PruneTallies(tx, before)
				}
				return err
			})
		})
		if err == nil {
			total, after, more = total+pruned, reached, reached != 0
		}
	}
	return total, err
}
