package audit

import (
	"slices"

	"github.com/keyplace/keyplace/record"
)

// date sets when a writer was active, from the sightings that only it explains.
func (f *fit) date(w *Writer, own []int) {
	var firsts, lasts, spacings []int64
	for _, i := range own {
		seen := f.sightings[i]
		if firsts, lasts = append(firsts, seen.first), append(lasts, seen.last); seen.records > 1 {
			spacings = append(spacings, (seen.last-seen.first)/(seen.records-1))
		}
	}
	if w.From, w.Until = record.Unknown, record.Unknown; len(own) == 0 || slices.Min(firsts) == record.Unknown {
		return
	}
	w.From, w.Until = slices.Min(firsts), slices.Max(lasts)

	// A nightly job is not past at noon. Its pauses show between its keys or, if
	// it writes the same ones each night, between the records of every one.
	longestPause := max(longestGap(firsts), longestGap(lasts))
	if len(spacings) > len(own)/2 {
		longestPause = max(longestPause, slices.Min(spacings))
	}

	var during, since float64
	var silence int64
	for _, seen := range f.sightings {
		if seen.last > w.Until {
			since, silence = since+seen.scale, max(silence, seen.last-w.Until)
		} else if seen.last >= w.From {
			during += seen.scale
		}
	}
	expected := float64(len(own)) * since / during // of the later sightings, at its earlier rate
	w.Past = len(f.accepted) > 1 && silence > longestPause && expected > 2*clearly
}

func longestGap(times []int64) (gap int64) {
	slices.Sort(times)
	for i := 1; i < len(times); i++ {
		gap = max(gap, times[i]-times[i-1])
	}
	return gap
}
