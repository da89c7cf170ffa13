package advice

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/keyplace/keyplace/internal/load"
	"github.com/keyplace/keyplace/record"
)

const (
	day = int64(24 * time.Hour / time.Millisecond)

	// A setting that leaves a migration no more than tooLittleTime is a risk. The
	// value to raise it to leaves enoughTime, which covers a weekend.
	tooLittleTime = day
	enoughTime    = 3 * day
)

// A Risk is a setting under which the broker may delete what a migration still needs.
type Risk struct {
	Setting string `json:"setting"`
	Value   int64  `json:"value"`
	RaiseTo int64  `json:"raise_to"`
	Text    string `json:"text"` // says all of that, and why
}

// Retention returns the settings that may overtake a migration of the topic.
// Oldest is its oldest timestamp in Unix milliseconds, and biggest is the bytes
// of its fullest partition. For either, record.Unknown assumes the worst.
func Retention(topic string, settings map[string]string, oldest, biggest int64) (risks []Risk) {
	limit := func(setting string) (value int64, limited bool) {
		value, err := strconv.ParseInt(settings[setting], 10, 64)
		return value, err == nil && value >= 0
	}
	add := func(setting string, value, raiseTo int64, format func(int64) string, why string) {
		risks = append(risks, Risk{setting, value, raiseTo, fmt.Sprintf("Raise %s on %s from %d (%s) to %d (%s) until the migration is over: %s.",
			setting, topic, value, format(value), raiseTo, format(raiseTo), why)})
	}
	policy, policyKnown := settings["cleanup.policy"]
	deletes := !policyKnown || strings.Contains(policy, "delete")
	const loss = "the broker may delete records before they are copied"

	if retention, limited := limit("retention.ms"); deletes && limited && retention < 1000*365*day {
		age, why := retention, loss
		if oldest != record.Unknown {
			age = max(time.Now().UnixMilli()-oldest, 0)
			why = fmt.Sprintf("its oldest record is %s old, so %s", duration(age), loss)
		}
		if retention-age <= tooLittleTime {
			wholeDays := (age + day - 1) / day * day
			add("retention.ms", retention, wholeDays+enoughTime, duration, why)
		}
	}
	if retention, limited := limit("retention.bytes"); deletes && limited && retention < 1<<60 {
		held, why := retention, loss
		if biggest != record.Unknown {
			held = biggest
			why = fmt.Sprintf("its fullest partition holds about %s before compression, so %s", size(held), loss)
		}
		if held > retention/2 {
			add("retention.bytes", retention, 2*max(held, retention), size, why)
		}
	}
	if retention, limited := limit("delete.retention.ms"); strings.Contains(policy, "compact") && limited && retention <= tooLittleTime {
		add("delete.retention.ms", retention, enoughTime, duration, "in a longer pause between two copies, a tombstone may go before it is copied")
	}
	return risks
}

func duration(millis int64) string {
	if millis >= 2*day {
		return humanize.Commaf(float64(millis/(day/10))/10) + " days"
	}
	d := time.Duration(millis) * time.Millisecond
	if d >= time.Hour {
		return humanize.Commaf(float64(d/(time.Hour/10))/10) + " h"
	}
	return d.Truncate(100 * time.Millisecond).String()
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// batchOverhead is about what a broker stores beside a record that is alone in its batch.
const batchOverhead = 70

// An Extent measures what [Retention] needs to know of a topic's records.
type Extent struct {
	oldest int64
	bytes  []int64 // by partition
}

// Add takes records that have a partition and a size.
func (e *Extent) Add(records []record.Record) {
	for i := range records {
		r := &records[i]
		if e.bytes == nil || r.Timestamp < e.oldest {
			e.oldest = r.Timestamp
		}
		if missing := r.Partition + 1 - len(e.bytes); missing > 0 {
			e.bytes = append(e.bytes, make([]int64, missing)...)
		}
		e.bytes[r.Partition] += r.Bytes + int64(len(r.Headers)) + batchOverhead
	}
}

// Oldest returns the oldest timestamp, or record.Unknown if a record has none.
// With no records it returns the present.
func (e *Extent) Oldest() int64 {
	if e.bytes == nil {
		return time.Now().UnixMilli()
	}
	return e.oldest
}

// Biggest returns an estimate, on the high side, of the fullest partition's bytes.
func (e *Extent) Biggest() int64 { return load.Busiest(e.bytes) }
