package kpsarama_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/IBM/sarama"

	"github.com/keyplace/keyplace/core"
	kpsarama "github.com/keyplace/keyplace/sarama"
)

type encoderFunc func() ([]byte, error)

func (f encoderFunc) Encode() ([]byte, error) { return f() }
func (encoderFunc) Length() int               { return 0 }

func partitioner(scheme core.Scheme) sarama.DynamicConsistencyPartitioner {
	return kpsarama.New(scheme, core.OnError(func(string, []byte, error) {}))("t").(sarama.DynamicConsistencyPartitioner)
}

func TestKeysAreJudgedAsEncoded(t *testing.T) {
	const spread = -1
	for i, tc := range []struct {
		key  sarama.Encoder
		want int32
	}{
		{nil, spread},
		{sarama.ByteEncoder(nil), spread},
		{encoderFunc(func() ([]byte, error) { return nil, nil }), spread},
		{sarama.ByteEncoder{}, 9},
		{sarama.StringEncoder(""), 9},
		{sarama.StringEncoder("12413413"), 1804170678 % 12},
		{encoderFunc(func() ([]byte, error) { return []byte("12413413"), nil }), 1804170678 % 12},
	} {
		p, m := partitioner(core.Java), &sarama.ProducerMessage{Key: tc.key}
		pinned := p.MessageRequiresConsistency(m)
		got, err := p.Partition(m, 12)
		if err != nil || pinned != (tc.want != spread) || pinned && got != tc.want {
			t.Errorf("key %d: pinned %v to partition %d, error %v; want %d", i, pinned, got, err, tc.want)
		}
	}
	if !partitioner(core.Java).RequiresConsistency() {
		t.Error("a wrapper that hides the dynamic interface would count only writable partitions")
	}
}

func TestFailuresAreErrors(t *testing.T) {
	for cause, tc := range map[string]struct {
		key sarama.Encoder
		n   int32
	}{
		"no schema":        {encoderFunc(func() ([]byte, error) { return nil, errors.New("no schema") }), 12},
		"panic: oops":      {encoderFunc(func() ([]byte, error) { panic("oops") }), 12},
		"has 0 partitions": {sarama.StringEncoder("k"), 0},
		"has -1":           {nil, -1},
	} {
		if _, err := partitioner(core.Java).Partition(&sarama.ProducerMessage{Key: tc.key}, tc.n); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

// sarama skips Partition when metadata fails, and users send a message again.
func TestReusedMessageIsJudgedAfresh(t *testing.T) {
	p, m := partitioner(core.Java.At(24)), &sarama.ProducerMessage{}
	p.MessageRequiresConsistency(m)
	m.Key = sarama.StringEncoder("k")
	p.MessageRequiresConsistency(m)
	if partition, err := p.Partition(m, 12); err == nil {
		t.Errorf("a key for 24 partitions went to partition %d of 12", partition)
	}
}

func TestStickyRunFollowsTheCount(t *testing.T) {
	p := partitioner(core.Java)
	for n := int32(1000); n > 0; n /= 2 {
		if got, err := p.Partition(&sarama.ProducerMessage{}, n); err != nil || got >= n {
			t.Errorf("got index %d of %d, error %v", got, n, err)
		}
	}
}
