package topic

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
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
		case !Retriable(err):
			return err
		case c.outOfPatience(began):
			return c.gaveUp(err)
		}
		if err := Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func (c *Cluster) gaveUp(err error) error { return fmt.Errorf("gave up after %v: %w", c.patience, err) }

// Sleep returns early, with its cause, if ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return context.Cause(ctx)
}

// A noAnswer is a request that a leader may or may not have received.
type noAnswer struct{ error }

func (e noAnswer) Unwrap() error { return e.error }

// Unanswered reports whether a request that failed may yet be on its way.
func Unanswered(err error) bool {
	_, unanswered := errors.AsType[noAnswer](err)
	return unanswered
}

// firstShardError unwraps the error of a request that went to several brokers.
func firstShardError(err error) error {
	if shards, ok := errors.AsType[*kadm.ShardErrors](err); ok {
		return shards.Errs[0].Err
	}
	return err
}

type tryAgain struct{ error }

// TryAgain makes any error retriable.
func TryAgain(err error) error { return tryAgain{err} }

// An afterProgress ended a try that got somewhere, so patience starts afresh.
type afterProgress struct{ error }

func (e afterProgress) Unwrap() error { return e.error }

// Retriable reports whether the same request may succeed later.
func Retriable(err error) bool {
	err = firstShardError(err)
	if _, asked := errors.AsType[tryAgain](err); asked {
		return true
	}
	if answer, ok := errors.AsType[*kerr.Error](err); ok {
		// A broker answers CorruptMessage to a null key on a compacted topic, too.
		return answer.Retriable && answer != kerr.CorruptMessage
	}
	_, network := errors.AsType[*net.OpError](err)
	return Unanswered(err) || errors.Is(err, ErrWithheld) || network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || kgo.IsRetryableBrokerErr(err)
}

// OnLeaders retries try, which talks to the partitions' leaders, and looks
// them up again after each failure.
func (t *Topic) OnLeaders(ctx context.Context, try func() error) error {
	first := true
	return t.wrap(t.Cluster.Retry(ctx, func() error {
		if !first {
			if _, err := t.describe(ctx); err != nil {
				return err
			}
		}
		first = false
		return try()
	}))
}
