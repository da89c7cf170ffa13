package copier

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
)

// errStopped makes the other copies end too.
var errStopped = errors.New("a copy has stopped")

// Together copies several topics side by side. With meanwhile nil, each catches
// up once. Otherwise they follow their sources: meanwhile is called once all have
// caught up, and they end when it returns or ctx ends. Progress, unless it is nil,
// is told a topic's result so far: at the start, and after each round and catch-up.
func Together(ctx context.Context, configs []migrate.Config, options Options,
	progress func(topic int, copied Result), meanwhile func(context.Context) error,
) ([]Result, error) {
	sessions := make([]*Session, len(configs))
	for i, config := range configs { // so that one which is refused at once holds back all
		session, err := Open(ctx, config, options)
		if err != nil {
			return nil, err
		}
		defer session.Close(ctx)
		sessions[i] = session
	}

	following, stop := context.WithCancel(ctx)
	defer stop()
	copies, following := errgroup.WithContext(following)
	firstCaughtUp := make(chan struct{}, len(sessions))
	for i, session := range sessions {
		firstTime := sync.OnceFunc(func() { firstCaughtUp <- struct{}{} })
		if progress != nil {
			session.notify = func(copied Result) { progress(i, copied) }
			session.notifyProgress()
		}
		copies.Go(func() (err error) {
			if meanwhile == nil {
				return session.CatchUp(following)
			}
			err = session.Follow(following, firstTime)
			if err == nil && session.result.Stopped {
				return errStopped
			}
			return err
		})
	}
	var meanwhileErr error
	if meanwhile != nil {
		meanwhileErr = after(following, firstCaughtUp, len(sessions), meanwhile)
		stop()
	}

	err := copies.Wait()
	results := make([]Result, len(sessions))
	for i, session := range sessions {
		results[i] = session.result
	}
	switch {
	case errors.Is(err, errStopped):
		return results, nil
	case err != nil:
		return results, err
	case ctx.Err() != nil && meanwhileErr != nil:
		return results, context.Cause(ctx)
	}
	return results, meanwhileErr
}

// after runs do once so many signals have come.
func after(ctx context.Context, signals <-chan struct{}, count int, do func(context.Context) error) error {
	for range count {
		select {
		case <-signals:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return do(ctx)
}
