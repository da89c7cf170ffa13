package audit

import (
	"cmp"
	"slices"

	"github.com/keyplace/keyplace/internal/source"
)

// date sets when a writer was active, from the sightings that only it explains.
func (f *fit) date(w *Writer, indexes []int) {
	own := make([]*sighting, len(indexes))
	for i, index := range indexes {
		own[i] = f.sightings[index]
	}
	slices.SortFunc(own, func(a, b *sighting) int { return cmp.Compare(a.first, b.first) })
	if w.From, w.Until = source.Unknown, source.Unknown; len(own) == 0 || own[0].first == source.Unknown {
		return
	}

	// A nightly job is not past at noon. Its pauses show between its keys or, if
	// it writes the same ones each night, between the records of every one.
	var longestPause int64
	var spacings []int64
	w.From, w.Until = own[0].first, own[0].first
	for _, seen := range own {
		longestPause, w.Until = max(longestPause, seen.first-w.Until), max(w.Until, seen.last)
		if seen.records > 1 {
			spacings = append(spacings, (seen.last-seen.first)/(seen.records-1))
		}
	}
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
