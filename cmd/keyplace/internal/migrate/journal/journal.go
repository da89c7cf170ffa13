// Package journal keeps a migration's progress in a topic of one partition, and
// lets one copy at a time write.
package journal

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/record"
)

const trimEvery = 1000 // entries

// ErrTakenOver reports that the lease ran out, and another copy has it.
var ErrTakenOver = errors.New("another copy has taken over")

// Settings returns those of a progress topic, for two topics with so many
// partitions between them. They stay within what hosted clusters allow.
func Settings(partitions int) topic.Settings {
	const bytesPerPartition = 160
	return topic.Settings{
		"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1", "segment.bytes": "67108864",
		"max.message.bytes": strconv.Itoa(min(max(partitions*bytesPerPartition, 1<<20), 8<<20)),
	}
}

// A Journal is the progress topic, in the hands of the one copy that may write.
type Journal struct {
	topic *topic.Topic
	lease time.Duration

	lock    chan struct{} // guards next and trimmed; unlike a mutex, a wait for it can be cancelled
	next    entry         // the next to append: At is the topic's end. It has no Owner once taken over
	trimmed int64
	renewed atomic.Pointer[time.Time] // when the last valid entry was sent

	stopHeartbeat func()
}

// Claim waits out the last owner's lease, and refuses if that owner is alive.
// It returns the checkpoint that it inherits, if any.
func Claim(ctx context.Context, progress *topic.Topic, lease time.Duration, waiting func()) (*Journal, *Checkpoint, error) {
	host, _ := os.Hostname()
	owner := fmt.Sprintf("%s/%d/%s", host, os.Getpid(), rand.Text()[:8])
	for {
		last, err := waitOutLease(ctx, progress, waiting)
		if err != nil {
			return nil, nil, err
		}
		j := &Journal{topic: progress, lease: lease, lock: make(chan struct{}, 1)}
		j.next = entry{version, last.end, owner, lease.Milliseconds(), last.Checkpoint, last.Notes}
		err = j.Renew(ctx)
		if errors.Is(err, ErrTakenOver) {
			continue // by a rival, or by a dead owner's last entry: waiting again tells which
		}
		if err != nil {
			return nil, nil, err
		}
		j.startHeartbeat(context.WithoutCancel(ctx))
		return j, last.Checkpoint, nil
	}
}

func waitOutLease(ctx context.Context, progress *topic.Topic, waiting func()) (State, error) {
	// A dead owner can show two entries: its last, and one that was on its way. A third is a sign of life.
	entries := map[int64]bool{}
	ownerIsAlive := func() bool { return len(entries) > 2 }
	last, err := Watch(ctx, progress, func(s State) bool {
		if s.LeaseMs > 0 {
			entries[s.At] = true
			waiting()
		}
		return ownerIsAlive()
	})
	if err == nil && ownerIsAlive() {
		return last, fmt.Errorf("another copy is running: %s", last.Owner)
	}
	return last, err
}

func (j *Journal) startHeartbeat(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	var beating sync.WaitGroup
	beating.Go(func() {
		for topic.Sleep(ctx, j.lease/10) == nil {
			if time.Since(*j.renewed.Load()) > j.lease/20 {
				_ = j.Renew(ctx) // the next Save meets the same error
			}
		}
	})
	j.stopHeartbeat = func() {
		cancel()
		beating.Wait()
	}
}

// HasTimeLeft reports whether the lease has at least half of its time left, which is
// for a write to arrive in. A successor counts from when it sees the last entry,
// and so from later. Wall time counts too, since the other clock stops while a
// machine is suspended.
func (j *Journal) HasTimeLeft() bool {
	renewed, now := *j.renewed.Load(), time.Now()
	return max(now.Sub(renewed), now.Round(0).Sub(renewed)) < j.lease/2
}

// Renew starts the lease afresh.
func (j *Journal) Renew(ctx context.Context) error { return j.update(ctx, func(*entry) {}) }

// Save stores a checkpoint, which must not change afterwards.
func (j *Journal) Save(ctx context.Context, c Checkpoint) error {
	return j.update(ctx, func(e *entry) {
		if last := e.Checkpoint; last == nil || last.SourceID != c.SourceID || last.TargetID != c.TargetID {
			e.Notes = Notes{} // they are about other topics
		}
		e.Checkpoint = &c
	})
}

// Close stops renewing the lease. With release, the next copy need not wait for
// it to run out, which is only safe if no write is on its way.
func (j *Journal) Close(ctx context.Context, release bool) {
	j.stopHeartbeat()
	if release {
		parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		_ = j.update(parting, func(e *entry) { e.LeaseMs = 0 }) // or else the lease runs out
	}
}

// update appends a changed entry, unless another owner has appended one first.
func (j *Journal) update(ctx context.Context, change func(*entry)) error {
	select {
	case j.lock <- struct{}{}:
		defer func() { <-j.lock }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if j.next.Owner == "" {
		return ErrTakenOver
	}
	change(&j.next)
	for {
		sent := time.Now()
		offset, err := appendEntry(ctx, j.topic, j.next)
		if err != nil {
			return err
		}
		if offset == j.next.At {
			j.renewed.Store(&sent)
			j.next.At++
			j.trim(ctx)
			return nil
		}
		// What came first may only be a note, a retry of this entry, or another's that is not valid either.
		last, err := Read(ctx, j.topic)
		if err != nil {
			return err
		}
		if last.Version > 0 && last.At >= j.next.At && last.Owner != j.next.Owner {
			j.next.Owner = ""
			return ErrTakenOver
		}
		j.next.At = last.end
		j.next.add(last.Notes)
	}
}

// trim deletes old entries, if the user may.
func (j *Journal) trim(ctx context.Context) {
	if j.next.At >= j.trimmed+trimEvery {
		j.trimmed = j.next.At
		_, _ = j.topic.Cluster.Admin().DeleteRecords(ctx, kadm.OffsetsList{{Topic: j.topic.Name, At: j.next.At - trimEvery/2}}.Offsets())
	}
}

// AddNote needs no lease: the owner takes the note into its next entry.
func AddNote(ctx context.Context, progress *topic.Topic, note Notes) error {
	_, err := appendEntry(ctx, progress, entry{Version: version, At: noteAt, Notes: note})
	return err
}

// appendEntry may write the entry twice, which does no harm.
func appendEntry(ctx context.Context, progress *topic.Topic, e entry) (offset int64, err error) {
	value, err := json.Marshal(e)
	if err != nil {
		return 0, err
	}
	var batch topic.Batch
	batch.Add(topic.AppendBody(nil, &record.Record{Value: value}, nil, 0), time.Now().UnixMilli(), 0)
	write := &topic.Write{Batch: batch.Seal(topic.NoProducer, 0)}
	err = progress.OnLeaders(ctx, func() error {
		progress.Produce(ctx, []*topic.Write{write}, func() bool { return true })
		return write.Err
	})
	return write.Offset, err
}
