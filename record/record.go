// Package record is the form in which records go from a topic or a file to an
// audit, a plan or a migration.
package record

// Unknown stands for a number that the record's source does not give.
const Unknown = -1

// MaxPartitions is the most partitions that a source of records may have.
const MaxPartitions = 50_000

// A Record is one Kafka record, or a group of records that share a key, as a
// row of a GROUP BY is.
type Record struct {
	Key     []byte // nil is null
	Value   []byte // nil if the source leaves values out: see Tombstone
	Headers Headers

	Partition int
	Offset    int64
	Timestamp int64 // Unix milliseconds

	Count int64 // the records in the group
	Bytes int64 // of keys and values, in the whole group

	Tombstone bool
	Codec     uint8 // Kafka's number for the compression that it came in
}

// Header returns the value of the last header with this name, or nil.
func (r *Record) Header(name string) (last []byte) {
	for key, value := range r.Headers.All {
		if string(key) == name {
			last = value
		}
	}
	return last
}
