package verify

const examplesOfEach = 5

// A Fault is a way in which the target differs from the source.
type Fault string

// The faults. The first four count records, and the rest keys.
const (
	Stray     Fault = "stray"      // copied out of turn
	Foreign   Fault = "foreign"    // marked as a copy of a record that the source never had
	Misplaced Fault = "misplaced"  // in another partition than its key's
	KeySchema Fault = "key_schema" // written straight to the target, but not under its key schema
	Dropped   Fault = "dropped"
	Doubled   Fault = "doubled"
	Reordered Fault = "reordered"
	Changed   Fault = "changed" // another value, timestamp or headers
	Stale     Fault = "stale"   // on a compacted topic: another latest value or deletion
)

// A Difference is an example of a fault, and a record to look at.
type Difference struct {
	Fault     Fault
	Key       []byte
	InTarget  bool // or else in the source
	Partition int
	Offset    int64
}

// A Result is how the two topics compare.
type Result struct {
	SourceRecords, TargetRecords int64
	Direct                       int64 // of TargetRecords, those that producers wrote straight to it
	HasDirect                    bool  // there are any, in this pass or before
	OnlyNew                      bool  // what an earlier pass covered was not read again
	Compacted                    bool  // so each key's latest record was compared, not its history

	Uncopied int64 // source records that the copy has not reached
	Held     []int // source partitions that an open transaction holds back
	Expired  int64 // records that the source's own retention has left in only one of the topics

	Faults   map[Fault]int64
	Examples []Difference

	// Obstacle is why a copy could not catch up, if the topics differ and it could not.
	Obstacle error
}

// Behind reports whether the source has more than was compared.
func (r Result) Behind() bool { return r.Uncopied > 0 || len(r.Held) > 0 }

// OK reports whether the target can take the source's place.
func (r Result) OK() bool { return len(r.Faults) == 0 && !r.Behind() }

func (r *Result) add(d Difference) {
	r.Faults[d.Fault]++
	if r.Faults[d.Fault] <= examplesOfEach {
		r.Examples = append(r.Examples, d)
	}
}

func (r *Result) blameCopy(fault Fault, t *trace) {
	r.add(Difference{Fault: fault, InTarget: true, Partition: int(t.targetPartition), Offset: t.targetOffset})
}

func (r *Result) blameOriginal(fault Fault, t *trace) {
	r.add(Difference{Fault: fault, Partition: int(t.partition), Offset: t.offset})
}
