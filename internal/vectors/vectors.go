// Package vectors is the format in which real engines' answers are recorded
// under core/testdata, and the check of a scheme against one.
package vectors

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/keyplace/keyplace/core"
)

// Values of Vector.Partition that are not partitions.
const (
	Spread   = -1 // the engine sent the key to several partitions, or to none in particular
	Rejected = -2 // the engine could not read the key
)

// A File is JSON lines: the Source, then a Vector a line.
type File struct {
	Source
	Vectors []Vector
}

// Source names the engine that gave the answers.
type Source struct {
	Engine  string `json:"engine"`
	Version string `json:"version"`
}

// A Vector is an engine's answer for one key.
type Vector struct {
	Scheme    core.Scheme `json:"scheme"` // with the @n that the engine was given
	Key       Key         `json:"key"`
	Hash      *int32      `json:"hash,omitempty"` // if the engine tells
	Partition int         `json:"partition"`
	Awkward   bool        `json:"awkward,omitempty"` // keyplace may refuse this spelling
}

// A Key is written with Go's escapes, so that binary keys survive and text stays readable.
type Key []byte

// MarshalJSON implements [json.Marshaler].
func (k Key) MarshalJSON() ([]byte, error) {
	if k == nil {
		return []byte("null"), nil
	}
	quoted := strconv.QuoteToASCII(string(k))
	return json.Marshal(quoted[1 : len(quoted)-1])
}

// UnmarshalJSON implements [json.Unmarshaler].
func (k *Key) UnmarshalJSON(data []byte) error {
	var escaped *string
	if err := json.Unmarshal(data, &escaped); err != nil || escaped == nil {
		return err
	}
	text, err := strconv.Unquote(`"` + *escaped + `"`)
	*k = []byte(text)
	return err
}

// Check returns an error if the scheme disagrees with the engine.
func (v Vector) Check() error {
	partition, err := v.Scheme.Partition(v.Key, v.Scheme.Count())
	hash, _ := v.Scheme.Hash(v.Key)
	switch {
	case errors.Is(err, core.ErrKeyless):
		partition = Spread
	case err != nil && v.Awkward:
		return nil
	case err != nil:
		return fmt.Errorf("key %q was refused: %w", v.Key, err)
	}
	if routed := route(v); routed != partition {
		return fmt.Errorf("key %q is in partition %d, but an adapter would put it in %d", v.Key, partition, routed)
	}
	if partition != v.Partition || v.Hash != nil && hash != *v.Hash {
		answer, _ := json.Marshal(v)
		return errors.Join(fmt.Errorf("the engine gave %s; keyplace gave hash %d, partition %d", answer, hash, partition), err)
	}
	return nil
}

// route asks as the adapters do.
func route(v Vector) int {
	router, err := core.NewRouter(v.Scheme.At(0))
	if err != nil {
		return Rejected
	}
	partition, _ := router.Partition(core.NewRecord("t", v.Key, nil), v.Scheme.Count())
	return partition
}

// Encode returns the file's bytes.
func (f File) Encode() ([]byte, error) {
	var out bytes.Buffer
	lines := json.NewEncoder(&out)
	lines.SetEscapeHTML(false)
	err := lines.Encode(f.Source)
	for _, v := range f.Vectors {
		err = errors.Join(err, lines.Encode(v))
	}
	return out.Bytes(), err
}

// Decode reads what Encode wrote.
func Decode(data []byte) (f File, err error) {
	lines := json.NewDecoder(bytes.NewReader(data))
	for err = lines.Decode(&f.Source); err == nil && lines.More(); {
		var v Vector
		err = lines.Decode(&v)
		f.Vectors = append(f.Vectors, v)
	}
	return f, err
}
