package audit

import (
	"math"
	"slices"

	"github.com/keyplace/keyplace/record"
)

// keyState is what is known of one key. It is packed into 16 bytes, so that ten
// million keys fit the default budget. Partitions are stored plus one, so that 0 is none.
type keyState struct {
	newest   int64  // the newest record's timestamp, above the key's form and three flags
	newestIn uint16 // that record's partition

	// Partitions where the key's last record is a value. A fourth is not noted,
	// which matters only once the first three have each had a tombstone.
	liveIn [3]uint16
}

// The flags in keyState.newest.
const (
	tombstoneFlag = 1 << iota // the newest record is one
	splitFlag                 // the key is in several partitions
	valueFlag                 // some record is not a tombstone

	formShift, timeShift = 3, 3 + 6 // six bits hold identity.MaxForms
	lastingBits          = (1<<timeShift - 1) &^ tombstoneFlag
)

func (s *keyState) add(r *record.Record) {
	here := uint16(r.Partition + 1)
	if s.newestIn != 0 && s.newestIn != here {
		s.newest |= splitFlag
	}
	if !r.Tombstone {
		s.newest |= valueFlag
	}
	stamp := min(r.Timestamp, math.MaxInt64>>timeShift)<<timeShift | s.newest&lastingBits
	if r.Tombstone {
		stamp |= tombstoneFlag
	}
	// Within a partition the later record is the newer. Between partitions the
	// timestamp decides, and a tombstone wins a tie.
	if s.newestIn == 0 || s.newestIn == here || stamp > s.newest {
		s.newest, s.newestIn = stamp, here
	}

	at, free := slices.Index(s.liveIn[:], here), slices.Index(s.liveIn[:], 0)
	if r.Tombstone && at >= 0 {
		s.liveIn[at] = 0
	} else if !r.Tombstone && at < 0 && free >= 0 {
		s.liveIn[free] = here
	}
}

// setForm is called once, before add.
func (s *keyState) setForm(index int) { s.newest = int64(index) << formShift }

func (s *keyState) form() int      { return int(s.newest&lastingBits) >> formShift }
func (s *keyState) time() int64    { return s.newest >> timeShift }
func (s *keyState) split() bool    { return s.newest&splitFlag != 0 }
func (s *keyState) deleted() bool  { return s.newest&tombstoneFlag != 0 }
func (s *keyState) hadValue() bool { return s.newest&valueFlag != 0 }
func (s *keyState) live() bool     { return s.liveIn != [3]uint16{} }

// missed reports a key whose deletion left a value in another partition.
func (s *keyState) missed() bool { return s.deleted() && s.split() && s.live() }

func (s *keyState) newestPartition() int { return int(s.newestIn) - 1 }

func (s *keyState) livePartitions() (partitions []int) {
	for _, stored := range s.liveIn {
		if stored != 0 {
			partitions = append(partitions, int(stored)-1)
		}
	}
	return partitions
}
