package core

// A Shortcut hashes a key's columns as it reads them, which takes half the time
// of a [Decoder]. It must give the hash of that Decoder's values, or else false,
// which leaves the key to the Decoder.
type Shortcut func(key []byte, headers Headers, hasher *Hasher) (hash uint32, ok bool)

// A Hasher adds each of a scheme's columns to a hash, in their order. Its methods
// report false for a value that needs the Decoder.
type Hasher struct {
	seed    uint32
	next    func(hash uint32, t *dataType, v scalar) (uint32, error)
	columns []column
}

// Seed returns the hash of no columns.
func (h *Hasher) Seed() uint32 { return h.seed }

// Null adds a null.
func (h *Hasher) Null(hash uint32, column int) (uint32, bool) {
	hash, err := h.next(hash, &h.columns[column].typ, scalar{})
	return hash, err == nil
}

// Int adds what [Int] returns.
func (h *Hasher) Int(hash uint32, column int, n int64) (uint32, bool) {
	t := &h.columns[column].typ
	if t.kind != kindBigint && (t.kind != kindInt || n != int64(int32(n))) {
		return 0, false
	}
	hash, err := h.next(hash, t, scalar{kind: kindBigint, num: n})
	return hash, err == nil
}

// String adds what [String] returns.
func (h *Hasher) String(hash uint32, column int, text []byte) (uint32, bool) {
	t := &h.columns[column].typ
	if t.kind != kindString && t.kind != kindBinary {
		return 0, false
	}
	hash, err := h.next(hash, t, scalar{kind: kindString, text: asString(text)})
	return hash, err == nil
}
