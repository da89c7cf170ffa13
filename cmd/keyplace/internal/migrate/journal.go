package migrate

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
)

const (
	journalVersion = 1
	trimEvery      = 1000 // entries
)

func journalName(target string) string { return target + "-keyplace-progress" }

var journalSettings = map[string]string{
	"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1",
	"max.message.bytes": "16777216", "segment.bytes": "67108864",
}

// An entry is a record in the progress topic. The last valid one is the
// migration's state. This is a stored format: see docs/migration.md.
type entry struct {
	Version int `json:"version"`
	// An entry is valid only at this offset, which makes appending one a compare-and-swap.
	At         int64       `json:"at"`
	Owner      string      `json:"owner"`
	LeaseMs    int64       `json:"lease_ms"` // how long the owner may be silent; 0 once it has finished
	Checkpoint *checkpoint `json:"checkpoint"`
}

// A checkpoint says how far the copy has come.
type checkpoint struct {
	SourceID   string `json:"source_id"`
	TargetID   string `json:"target_id"`
	Placement  string `json:"placement"`
	ProducerID int64  `json:"producer_id"`
	// SinceMs is when the last run that reached the source's end began, or else the first run.
	SinceMs int64     `json:"since_ms"`
	Done    position  `json:"done"`
	Round   *position `json:"round,omitempty"` // where the round that may be in flight leads
}

// A position is the next offset of each partition of the two topics.
type position struct {
	Source []int64 `json:"source"`
	Target []int64 `json:"target"`
}

// latest returns the last valid entry, or the zero one, and the topic's end.
func latest(ctx context.Context, progress *topic.Topic) (last entry, end int64, err error) {
	bounds, err := progress.Bounds(ctx)
	if err != nil {
		return last, 0, err
	}
	const step = 8
	for to := bounds.End[0]; to > bounds.Start[0] && last.Version == 0 && err == nil; to -= step {
		err = progress.Scan(ctx, []*topic.Cursor{{Next: max(to-step, bounds.Start[0]), End: to}}, func(records []topic.Record) error {
			for _, r := range records {
				var e entry
				switch err := json.Unmarshal(r.Value, &e); {
				case e.Version > journalVersion:
					return fmt.Errorf("topic %s has progress of version %d: it needs a newer keyplace", progress.Name, e.Version)
				case err != nil || e.Version < 1:
					return fmt.Errorf("topic %s, offset %d is not keyplace's progress", progress.Name, r.Offset)
				case e.At == r.Offset:
					last = e
				}
			}
			return nil
		})
	}
	return last, bounds.End[0], err
}

// A journal is the progress topic, in the hands of the one copy that may write.
type journal struct {
	cluster *topic.Cluster
	topic   *topic.Topic

	mu   sync.Mutex
	mine entry // At is the topic's end
}

var errTakenOver = errors.New("another copy has taken over")

// claim waits out the last owner's lease, and refuses if that owner is alive.
func claim(ctx context.Context, cluster *topic.Cluster, progress *topic.Topic, lease time.Duration, waiting func()) (*journal, error) {
	last, end, err := latest(ctx, progress)
	first, heard := last.At, time.Now()
	left := func() time.Duration { return time.Duration(last.LeaseMs)*time.Millisecond - time.Since(heard) }
	for err == nil && left() > 0 {
		waiting()
		time.Sleep(min(100*time.Millisecond, left()))
		seen := last.At
		if last, end, err = latest(ctx, progress); last.At != seen {
			heard = time.Now()
		}
		if last.At > first+1 && last.LeaseMs > 0 { // one entry may have been on its way when its writer died
			return nil, fmt.Errorf("another copy is running: %s", last.Owner)
		}
	}
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	owner := fmt.Sprintf("%s/%d/%s", host, os.Getpid(), rand.Text()[:8])
	j := &journal{cluster: cluster, topic: progress, mine: entry{journalVersion, end, owner, lease.Milliseconds(), last.Checkpoint}}
	return j, j.update(ctx, func(*entry) {})
}

// update appends a changed entry, unless another owner has appended one first.
func (j *journal) update(ctx context.Context, change func(*entry)) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	change(&j.mine)
	for {
		value, err := json.Marshal(j.mine)
		if err != nil {
			return err
		}
		var batch topic.Batch
		batch.Add(&topic.Record{Value: value, Timestamp: time.Now().UnixMilli()}, "", nil)
		_, err = j.topic.Append(ctx, topic.NoProducer, []topic.Write{{Offset: j.mine.At, Batch: &batch}})
		if err == nil {
			j.trim(ctx)
			j.mine.At++
		}
		if !errors.Is(err, topic.ErrMoved) {
			return err
		}
		// It may only have been a retry of this entry, or a rival's that is not valid either.
		last, end, err := latest(ctx, j.topic)
		if err != nil || last.Version > 0 && last.At >= j.mine.At && last.Owner != j.mine.Owner {
			return cmp.Or(err, errTakenOver)
		}
		j.mine.At = end
	}
}

// trim deletes old entries, if the user may.
func (j *journal) trim(ctx context.Context) {
	if at := j.mine.At; at > 0 && at%trimEvery == 0 {
		_, _ = j.cluster.Admin().DeleteRecords(ctx, kadm.OffsetsList{{Topic: j.topic.Name, At: at - trimEvery/2}}.Offsets())
	}
}

func (j *journal) save(ctx context.Context, c checkpoint) error {
	return j.update(ctx, func(e *entry) { e.Checkpoint = &c })
}

// hold runs work while showing that this owner lives, then lets the next one in.
func (j *journal) hold(ctx context.Context, work func(context.Context) error) error {
	lease := time.Duration(j.mine.LeaseMs) * time.Millisecond
	working, stop := context.WithCancelCause(ctx)
	var heart sync.WaitGroup
	heart.Go(func() {
		for beats := time.Tick(lease / 10); ; {
			select {
			case <-working.Done():
				return
			case <-beats:
				if err := j.update(working, func(*entry) {}); err != nil {
					stop(err)
				}
			}
		}
	})
	err := work(working)
	stop(nil)
	heart.Wait()

	if !errors.Is(err, errTakenOver) {
		parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		_ = j.update(parting, func(e *entry) { e.LeaseMs = 0 }) // or else the lease runs out
	}
	return err
}
