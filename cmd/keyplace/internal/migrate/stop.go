package migrate

import "fmt"

// A Remedy is the way out of a Stop. The command puts it in words.
type Remedy int

// The remedies.
const (
	RunCopy       Remedy = iota + 1
	CatchUp              // the source is ahead of a copy that has begun
	StartAgain           // delete the target, and copy afresh
	ComeBackFirst        // the same, once what only the target holds has been saved
	CopyElsewhere        // there is no way back, but a third topic can take the new one's place
	OtherTarget
	AcceptAnyOrder
	RaiseMemory
	NamePlacement // the source's own could not be found
	Rehash
	RunVerify
)

// A Stop is an error that has a way out. Keys that are out of order are not one: a copy lists those in its result.
type Stop struct {
	error
	Remedy Remedy
}

func (s Stop) Unwrap() error { return s.error }

// Stopf formats as fmt.Errorf does.
func Stopf(remedy Remedy, format string, args ...any) error {
	return Stop{fmt.Errorf(format, args...), remedy}
}
