package topic

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Retry calls try until it succeeds, fails for good, or patience runs out.
func (c *Cluster) Retry(ctx context.Context, try func() error) error {
	began := time.Now()
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		err := try()
		if _, moved := errors.AsType[afterProgress](err); moved {
			began = time.Now()
		}
		switch {
		case err != nil && ctx.Err() != nil:
			return context.Cause(ctx)
		case !passing(err):
			return err
		case time.Since(began) > c.patience:
			return fmt.Errorf("gave up after %v: %w", c.patience, err)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}

// A lostRequest got no answer from a leader.
type lostRequest struct{ error }

func (e lostRequest) Unwrap() error { return e.error }

// An afterProgress ended a try that got somewhere, so patience starts afresh.
type afterProgress struct{ error }

func (e afterProgress) Unwrap() error { return e.error }

func passing(err error) bool {
	if answer, ok := errors.AsType[*kerr.Error](err); ok {
		// A broker answers CorruptMessage to a null key on a compacted topic, too.
		return answer.Retriable && answer != kerr.CorruptMessage
	}
	_, lost := errors.AsType[lostRequest](err)
	_, network := errors.AsType[*net.OpError](err)
	return lost || network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || kgo.IsRetryableBrokerErr(err)
}

// onLeaders retries try, which talks to the partitions' leaders, and looks
// them up again after each failure.
func (t *Topic) onLeaders(ctx context.Context, try func() error) error {
	first := true
	return t.wrap(t.cluster.Retry(ctx, func() error {
		if !first {
			if _, err := t.describe(ctx); err != nil {
				return err
			}
		}
		first = false
		return try()
	}))
}
