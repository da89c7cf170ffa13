package copier

import (
	"context"
	"time"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
)

const (
	// Between catch-ups. A copy that has been idle looks less often.
	shortestPause = 10 * time.Millisecond
	longestPause  = 250 * time.Millisecond

	// timeToFinish is how long a copy goes on once it is told to stop.
	timeToFinish = 3 * time.Second
)

// Follow catches up again and again, and tells caughtUp each time. Once ctx has
// ended it catches up once more, so that it leaves no round in flight.
func (s *Session) Follow(ctx context.Context, caughtUp func()) error {
	work, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(timeToFinish, abandon) })()
	for lastCopied := time.Now(); ; {
		last, before := ctx.Err() != nil, s.result.Records
		err := s.CatchUp(work)
		if err != nil && work.Err() != nil {
			s.result.Interrupted = true
			return nil
		}
		if err != nil || s.result.Stopped {
			return err
		}
		caughtUp()
		if last {
			return nil
		}
		if s.result.Records > before {
			lastCopied = time.Now()
		}
		_ = topic.Sleep(ctx, min(max(time.Since(lastCopied)/20, shortestPause), longestPause))
	}
}
