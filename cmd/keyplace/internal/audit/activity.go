package audit

import (
	"slices"

	"github.com/keyplace/keyplace/record"
)

// activity returns when a writer was active, from the observations that only it
// explains. It is past if it has been silent for longer than ever before, while
// others wrote so much that at its old rate it would have shown.
func (s *search) activity(own []int) (from, until int64, past bool) {
	firsts, lasts := make([]int64, 0, len(own)), make([]int64, 0, len(own))
	var intervals []int64
	for _, i := range own {
		o := s.observations[i]
		firsts, lasts = append(firsts, o.first), append(lasts, o.last)
		if o.records > 1 {
			intervals = append(intervals, (o.last-o.first)/(o.records-1))
		}
	}
	if len(own) == 0 || slices.Min(firsts) == record.Unknown {
		return record.Unknown, record.Unknown, false
	}
	from, until = slices.Min(firsts), slices.Max(lasts)
	if len(s.accepted) == 1 {
		return from, until, false
	}

	// A nightly job is not past at noon. Its pauses show between its keys or, if
	// it writes the same ones each night, between the records of every one.
	longestPause := max(longestGap(firsts), longestGap(lasts))
	if len(intervals) > len(own)/2 {
		longestPause = max(longestPause, slices.Min(intervals))
	}

	var during, since float64
	var silence int64
	for _, o := range s.observations {
		if o.last > until {
			since += o.weight
			silence = max(silence, o.last-until)
		} else if o.last >= from {
			during += o.weight
		}
	}
	// The chance of seeing none where this many are expected is exp(-expected).
	expected := float64(len(own)) * since / during
	return from, until, silence > longestPause && expected > oneInAMillion
}

func longestGap(times []int64) (gap int64) {
	slices.Sort(times)
	for i := 1; i < len(times); i++ {
		gap = max(gap, times[i]-times[i-1])
	}
	return gap
}
