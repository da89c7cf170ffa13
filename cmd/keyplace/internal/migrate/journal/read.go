package journal

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/record"
)

const pollEvery = 50 * time.Millisecond

// A State is what a progress topic says.
type State struct {
	entry
	Written time.Time // by its owner's clock

	end int64 // of the topic
}

// Lease returns how long the owner may be silent, or 0 if it has finished.
func (s State) Lease() time.Duration { return time.Duration(s.LeaseMs) * time.Millisecond }

// Read returns the last valid entry with the notes that follow it, or the zero State.
func Read(ctx context.Context, progress *topic.Topic) (state State, err error) {
	bounds, err := progress.Bounds(ctx)
	if err != nil {
		return state, err
	}
	state.end = bounds.End[0]
	var notes []Notes // the newest first
	for to, step := state.end, int64(2); to > bounds.Start[0] && state.Version == 0; to, step = to-step, 2*step {
		var records []record.Record
		err := progress.Scan(ctx, []*topic.Cursor{{Next: max(to-step, bounds.Start[0]), End: to}}, func(some []record.Record) error {
			records = append(records, some...)
			return nil
		})
		if err != nil {
			return state, err
		}
		for i := len(records) - 1; i >= 0 && state.Version == 0; i-- {
			e, err := decode(progress, &records[i])
			switch {
			case err != nil:
				return state, err
			case e.At == noteAt:
				notes = append(notes, e.Notes)
			case e.At == records[i].Offset: // any other lost a race
				state.entry, state.Written = e, time.UnixMilli(records[i].Timestamp)
			}
		}
	}
	for _, note := range slices.Backward(notes) {
		state.add(note)
	}
	return state, nil
}

func decode(progress *topic.Topic, r *record.Record) (e entry, err error) {
	err = json.Unmarshal(r.Value, &e)
	switch {
	case e.Version > version:
		return e, fmt.Errorf("topic %s has progress of version %d: it needs a newer keyplace", progress.Name, e.Version)
	case err != nil || e.Version < 1:
		return e, fmt.Errorf("topic %s, offset %d is not keyplace's progress", progress.Name, r.Offset)
	}
	e.upgrade()
	return e, nil
}

// Watch reads the state until enough is true of it, or its owner has finished or
// been silent for a whole lease. It goes by its own clock alone.
func Watch(ctx context.Context, progress *topic.Topic, enough func(State) bool) (State, error) {
	state, err := Read(ctx, progress)
	heard := time.Now()
	for err == nil && !enough(state) && time.Since(heard) < state.Lease() {
		if err := topic.Sleep(ctx, min(pollEvery, state.Lease()-time.Since(heard))); err != nil {
			return state, err
		}
		seen := state.At
		state, err = Read(ctx, progress)
		if state.At != seen {
			heard = time.Now()
		}
	}
	return state, err
}
