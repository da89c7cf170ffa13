// Package cutover takes a migration from its first copy to the moment when it is
// safe to switch, and tells where one stands.
package cutover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/copier"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/groups"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/verify"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
)

const (
	lookEvery   = 100 * time.Millisecond
	groupsEvery = 400 * time.Millisecond
	// What is new in either topic is verified this often, so that little is left for the end.
	verifyEvery = 5 * time.Second
)

// Options tune a cut-over.
type Options struct {
	Copy   copier.Options
	Quiet  time.Duration // how long the sources must go unwritten
	Groups []string      // or nil for all
	Rename string        // the one group's name on the target, if it changes

	// Say is told of each step that is done, and of what is being waited for.
	Say func(text string)
	// Progress is as for [copier.Together]. Each attempt counts from zero.
	Progress func(topic int, copied copier.Result)
}

// A Result is how far a cut-over came.
type Result struct {
	Safe    bool // to switch; if not, a topic or a group has the reason
	Topics  []Topic
	Groups  []groups.Standing
	Moves   []groups.Move
	LeftOut []string // groups that have not moved, since only others were named
}

// A Topic is what was done for one migration.
type Topic struct {
	Copied   copier.Result
	Verified verify.Result  // its last pass
	Settings topic.Settings // those that the target was given at the end
}

type run struct {
	Options
	configs []migrate.Config
	result  Result
	said    string
}

// errUnsafe ends a run that has put its reason in the Result.
var errUnsafe = errors.New("it is not safe to switch")

// Run can be repeated after anything. It never blocks a producer, and deletes no topic.
func Run(ctx context.Context, configs []migrate.Config, options Options) (Result, error) {
	r := &run{Options: options, configs: configs, result: Result{Topics: make([]Topic, len(configs))}}
	for !r.result.Safe {
		err := r.attempt(ctx)
		if errors.Is(err, errUnsafe) {
			break
		} else if err != nil {
			return r.result, err
		}
	}
	return r.result, nil
}

// attempt ends with the Result safe, unless a source was written at the last moment.
func (r *run) attempt(ctx context.Context) error {
	sources, err := openSources(ctx, r.configs)
	if err != nil {
		return err
	}
	r.say("Copying.")
	copies, err := copier.Together(ctx, r.configs, r.Copy, r.Progress, func(ctx context.Context) error { return r.whileFollowing(ctx, sources) })
	for i, copied := range copies {
		r.result.Topics[i].Copied = r.result.Topics[i].Copied.Plus(copied)
		if copied.Stopped {
			err = errUnsafe
		}
	}
	if err != nil {
		return err
	}
	for i, config := range r.configs {
		if r.result.Topics[i].Settings, err = restoreTimestampSettings(ctx, config); err != nil {
			return err
		}
	}
	written, err := sources.look(ctx)
	r.result.Safe = err == nil && !written
	return err
}

// whileFollowing returns once the sources are quiet, the copies verified and the groups moved.
func (r *run) whileFollowing(ctx context.Context, sources *sources) error {
	var verified bool
	var lastVerified, lastGroups time.Time
	for {
		written, err := sources.look(ctx)
		if err != nil {
			return err
		}
		verified = verified && !written
		if paused := sources.quietFor() > r.Quiet/4; paused && !verified || time.Since(lastVerified) > verifyEvery {
			if verified, err = r.verify(ctx); err != nil {
				return err
			}
			lastVerified = time.Now()
			if written, err = sources.look(ctx); err != nil {
				return err
			}
			verified = verified && !written
		}

		switch {
		case sources.quietFor() < r.Quiet:
			r.say(fmt.Sprintf("Waiting until nothing has been written to %s for %v: stop its producers, or switch them.", sources.lastWritten, r.Quiet))
		case sources.held != "":
			r.say(fmt.Sprintf("Waiting for an open transaction in %s.", sources.held))
		case !verified:
			r.say("Waiting for the copy to catch up.")
		case time.Since(lastGroups) > groupsEvery:
			lastGroups = time.Now()
			done, err := r.moveGroups(ctx)
			if err != nil {
				return err
			}
			if done { // producers that have switched may have written to a target since the last pass
				_, err := r.verify(ctx)
				return err
			}
		}
		if err := topic.Sleep(ctx, lookEvery); err != nil {
			return err
		}
	}
}

func (r *run) say(text string) {
	if text != r.said {
		r.said = text
		r.Say(text)
	}
}

// verify checks what is new, and reports whether the copies lack nothing.
func (r *run) verify(ctx context.Context) (whole bool, err error) {
	whole = true
	for i, config := range r.configs {
		verified := &r.result.Topics[i].Verified
		if verified.Faults == nil {
			r.say(fmt.Sprintf("Verifying %s.", config.Into.Name))
		}
		if *verified, err = verify.Run(ctx, config, true); err != nil {
			return false, err
		}
		if len(verified.Faults) > 0 {
			return false, errUnsafe
		}
		whole = whole && verified.OK()
	}
	return whole, nil
}

// moveGroups moves those that have stopped, and reports whether none is left.
func (r *run) moveGroups(ctx context.Context) (done bool, err error) {
	mover, err := groups.Open(ctx, r.configs)
	if err != nil {
		return false, err
	}
	if r.result.Groups, err = mover.Standings(ctx, r.Groups, r.Rename); err != nil {
		return false, err
	}
	if slices.ContainsFunc(r.result.Groups, func(s groups.Standing) bool { return s.Problem != nil }) {
		return false, errUnsafe
	}
	var active []string
	for i, standing := range r.result.Groups {
		if standing.Done() {
			continue
		}
		move, err := mover.Move(ctx, standing, false)
		if stillActive, ok := errors.AsType[groups.ActiveError](err); ok {
			name := stillActive.Group
			if standing.Elsewhere {
				name += " (active on other topics: if it has left the source for good, delete its offsets there)"
			}
			active = append(active, name)
			continue
		} else if err != nil {
			return false, err
		}
		r.result.Groups[i].Moved, r.result.Moves = true, append(r.result.Moves, move)
		r.say(fmt.Sprintf("Moved group %s.", standing.Group))
	}
	if active != nil {
		r.say(fmt.Sprintf("Waiting for these groups to stop: %s.", strings.Join(active, ", ")))
		return false, nil
	}
	r.result.LeftOut, err = r.leftOut(ctx, mover)
	return true, err
}

func (r *run) leftOut(ctx context.Context, mover *groups.Mover) (names []string, err error) {
	if r.Groups == nil {
		return nil, nil
	}
	all, err := mover.Standings(ctx, nil, "")
	for _, s := range all {
		if !s.Done() && !slices.Contains(r.Groups, s.Group) {
			names = append(names, s.Group)
		}
	}
	return names, err
}
