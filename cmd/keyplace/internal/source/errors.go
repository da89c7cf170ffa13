package source

import (
	"errors"
	"fmt"
)

// ErrEmpty reports a file with no records, which is what a dump that failed leaves.
var ErrEmpty = errors.New("there are no records")

// ErrNeedsHex ends the errors about a key that a KeyEncoding would put beyond doubt.
var ErrNeedsHex = errors.New("write keys as hex")

// A FormatError reports a file that does not seem to be in the format that it was read as.
type FormatError struct {
	Cause  string
	Likely string // the format that it seems to be in, if any
}

func (e *FormatError) Error() string { return e.Cause }

func excerpt(text []byte) string { return fmt.Sprintf("%.60q", text) }
