// Package load sums up a topic's records by partition.
package load

// Total returns the records of all partitions.
func Total(load []int64) (records int64) {
	for _, n := range load {
		records += n
	}
	return records
}

// Busiest returns the records of the fullest partition.
func Busiest(load []int64) (records int64) {
	for _, n := range load {
		records = max(records, n)
	}
	return records
}

// Skew returns the records of the fullest partition over the mean, or 0 if there are none.
func Skew(load []int64) float64 {
	return float64(Busiest(load)) * float64(len(load)) / float64(max(Total(load), 1))
}
