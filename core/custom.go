package core

import (
	"errors"
	"fmt"
)

// Custom returns a scheme that asks place, which must be safe for concurrent
// use and leave key unchanged. Place sees null and empty keys too, and returns
// [ErrKeyless] to have one spread; to learn that before the count is known, it
// is asked about those with n = 1. A panic, or a result outside [0, n), is an error.
func Custom(name string, place func(key []byte, n int) (int, error)) Scheme {
	if place == nil {
		return Scheme{}
	}
	return Scheme{steps: &steps{notation: name, custom: place}}
}

func (s Scheme) digestCustom(key []byte) (Digest, error) {
	if len(key) == 0 {
		if _, err := s.askCustom(key, 1); errors.Is(err, ErrKeyless) {
			return Digest{}, ErrKeyless
		}
	}
	return Digest{key: key}, nil
}

func (s Scheme) askCustom(key []byte, n int) (partition int, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			partition, err = -1, s.blame(panicError(cause))
		}
	}()
	partition, err = s.custom(key, n)
	switch {
	case err != nil:
		return -1, s.blame(err)
	case partition < 0 || partition >= n:
		return -1, s.blame(fmt.Errorf("chose partition %d of %d", partition, n))
	}
	return partition, nil
}

func panicError(cause any) error { return fmt.Errorf("panic: %v", cause) }
