package rekey

import (
	"cmp"
	"errors"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/spill"
	"github.com/keyplace/keyplace/record"
	"github.com/keyplace/keyplace/registry"
)

const maxExamples = 5

// A Trial finds, in one read of a source, what a migration to a key schema would.
type Trial struct {
	Rewriter
	outcome    Outcome
	narrowed   bool
	collisions *Collisions[storedKey]
	keys       spill.Tape[byte] // as they were, to name those that collide
	err        error
}

type storedKey struct{ start, end int64 }

// An Outcome is what a new key schema would do.
type Outcome struct {
	Schema    int
	Rewritten int64       // records whose key would change
	Unfit     int64       // records whose key the schema cannot hold
	Merged    int64       // keys that would become the same as another
	Merges    [][2][]byte // examples of those two keys
}

// Stops reports whether a migration would refuse to write.
func (o *Outcome) Stops() bool { return o.Unfit > 0 || o.Merged > 0 }

// NewTrial returns one that needs its Serializer before it is given a record.
func NewTrial(schema, memory int) *Trial {
	return &Trial{outcome: Outcome{Schema: schema}, collisions: NewCollisions[storedKey](memory)}
}

// Rekey is a plan.Config.Rekey.
func (t *Trial) Rekey(r *record.Record) error {
	if r.Key == nil || t.err != nil {
		return t.err
	}
	old := r.Key
	rewritten, err := t.Rewrite(r)
	if errors.Is(err, registry.ErrUnavailable) {
		t.err = err
	}
	if err != nil {
		t.outcome.Unfit += r.Count
		return err
	}
	if rewritten.Changed {
		t.outcome.Rewritten += r.Count
	}
	t.narrowed = t.narrowed || rewritten.Narrowed
	stored := storedKey{t.keys.Len(), t.keys.Len() + int64(len(old))}
	t.err = cmp.Or(t.keys.Add(old...), t.collisions.Add(r.Key, rewritten, stored))
	return t.err
}

// Err returns the first error of Rekey that was not the fault of a key.
func (t *Trial) Err() error { return t.err }

// Outcome is for the records so far.
func (t *Trial) Outcome() (*Outcome, error) {
	outcome := t.outcome
	if t.err != nil || !t.narrowed {
		return &outcome, t.err
	}
	return &outcome, t.collisions.Each(func(earlier, later storedKey) error {
		outcome.Merged++
		if len(outcome.Merges) == maxExamples {
			return nil
		}
		one, other := make([]byte, earlier.end-earlier.start), make([]byte, later.end-later.start)
		outcome.Merges = append(outcome.Merges, [2][]byte{one, other})
		return cmp.Or(t.keys.Get(one, earlier.start), t.keys.Get(other, later.start))
	})
}

// Close frees the files.
func (t *Trial) Close() {
	t.collisions.Close()
	t.keys.Close()
}
