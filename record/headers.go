package record

import "encoding/binary"

// Headers are a record's headers as Kafka encodes them, without their count:
// each name and value follows its length as a varint. Most are never looked at,
// so they stay encoded.
type Headers []byte

// All yields each header's name and value, in order.
func (h Headers) All(yield func(name, value []byte) bool) {
	for len(h) > 0 {
		var name, value []byte
		name, h = h.cut()
		value, h = h.cut()
		if !yield(name, value) {
			return
		}
	}
}

// cut returns the first name or value, and what follows it.
func (h Headers) cut() (field []byte, rest Headers) {
	length, size := binary.Varint(h)
	switch {
	case size <= 0 || length > int64(len(h)-size):
		return nil, nil
	case length < 0:
		return nil, h[size:]
	}
	return h[size:][:length], h[size:][length:]
}

// Append adds a header. A nil value is null.
func (h Headers) Append(name string, value []byte) Headers {
	h = append(binary.AppendVarint(h, int64(len(name))), name...)
	if value == nil {
		return binary.AppendVarint(h, -1)
	}
	return append(binary.AppendVarint(h, int64(len(value))), value...)
}
