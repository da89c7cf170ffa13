package migrate

// A Budget is the memory of one migration, in bytes. Its shares leave room for
// the collector, and for a verify beside a copy.
type Budget int64

// ForScan is for the answers that one read of a topic holds.
func (b Budget) ForScan() int { return int(b / 8) }

// ForQueues is for the source's records that wait for their turn.
func (b Budget) ForQueues() int { return int(b / 4) }

// ForRound is for each of the two rounds: one is filled while the other is sent.
func (b Budget) ForRound() int { return int(b / 32) }

// ForSpill is for each list that can go on in a temporary file.
func (b Budget) ForSpill() int { return int(b / 24) }

// MaxKeys is how many keys a map may hold that cannot.
func (b Budget) MaxKeys() int { return int(b / 512) }
