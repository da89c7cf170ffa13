package cutover

import (
	"context"
	"slices"
	"time"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
)

// sources tells when the source topics are written. It goes by their ends, since
// timestamps can be anything.
type sources struct {
	migrations []*migrate.Migration
	ends       []topic.Offsets

	quietSince, looked time.Time
	lastWritten        string // a topic's name
	held               string // that of one with an open transaction
}

func openSources(ctx context.Context, configs []migrate.Config) (*sources, error) {
	s := &sources{ends: make([]topic.Offsets, len(configs))}
	for _, config := range configs {
		m, err := migrate.Open(ctx, config)
		if err != nil {
			return nil, err
		}
		s.migrations = append(s.migrations, m)
	}
	_, err := s.look(ctx)
	return s, err
}

// look reports whether any source has been written since the last look.
func (s *sources) look(ctx context.Context) (written bool, err error) {
	s.held, s.looked = "", time.Now()
	for i, m := range s.migrations {
		bounds, err := m.SourceBounds(ctx)
		if err != nil {
			return false, err
		}
		if !slices.Equal(bounds.End, s.ends[i]) {
			written, s.ends[i], s.quietSince, s.lastWritten = true, bounds.End, time.Now(), m.From.Name
		}
		if bounds.Held() != nil {
			s.held = m.From.Name
		}
	}
	return written, nil
}

// quietFor returns for how long the sources were seen to be unwritten.
func (s *sources) quietFor() time.Duration { return s.looked.Sub(s.quietSince) }
