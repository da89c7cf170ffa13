package source

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"unicode/utf8"

	"github.com/keyplace/keyplace/record"
)

// A KeyEncoding is how text carries binary keys: "hex", "base64", or "" for none.
type KeyEncoding string

// Append appends the key that text stands for.
func (e KeyEncoding) Append(dst, text []byte) (_ []byte, err error) {
	switch e {
	case "hex":
		digits := bytes.TrimPrefix(bytes.TrimPrefix(text, []byte("0x")), []byte(`\x`))
		dst, err = hex.AppendDecode(dst, digits)
	case "base64":
		dst, err = base64.RawStdEncoding.AppendDecode(dst, bytes.TrimRight(text, "="))
	default:
		dst = append(dst, text...)
	}
	if err != nil {
		return dst, fmt.Errorf("the key %s is not %s", excerpt(text), e)
	}
	return dst, nil
}

func excerpt(text []byte) string { return fmt.Sprintf("%.60q", text) }

// unmangled refuses a key whose bytes were lost on the way into a dump.
func unmangled(key []byte) error {
	if bytes.Contains(key, []byte(string(utf8.RuneError))) {
		return fmt.Errorf("the key %s has U+FFFD where the dump lost its bytes: read the topic itself, or dump keys as hex and use --key-encoding", excerpt(key))
	}
	return nil
}

func (p *parser) lines(in *bufio.Reader) error {
	r := keyOnly(nil)
	return p.scan(in, maxKeyLine, func(line []byte) error { return p.emit(line, &r) })
}

// dumpShapes are rows that would make whole rows count as keys.
var dumpShapes = []struct {
	format string
	shape  *regexp.Regexp
}{
	{"console", regexp.MustCompile(`(?m)^((CreateTime|LogAppendTime):\d{13}\W|Partition:\d+\t)`)},
	{"jsonl", regexp.MustCompile(`\A[\s\[]*\{(\s*\n|.*"partition"\s*:.*"key"\s*:|.*"key"\s*:.*"partition"\s*:)`)},
	{"csv", regexp.MustCompile(`(?im)(^|[,;\t])\s*"?(key"?[,;\t]\s*"?(partition|record|count|bytes)|(partition|records|count|bytes)"?[,;\t]\s*"?key\b)`)},
}

func (p *parser) linesUnlessDump(in *bufio.Reader) error {
	head, _ := in.Peek(4096)
	for _, dump := range dumpShapes {
		if dump.shape.Match(head) {
			return fmt.Errorf("this looks like a dump: give --format %s, or --format lines if each line is a key", dump.format)
		}
	}
	if bytes.IndexByte(head, 0) >= 0 {
		return errors.New("this is not text (compressed, Excel, Parquet, or UTF-16 without a BOM?): convert it, or give --format lines if each line is a key")
	}
	return p.lines(in)
}

// wholeNumber reads a count or an id of at most limit.
func wholeNumber(field string, text []byte, limit int64) (int64, error) {
	n, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil || n < 0 || n > limit {
		return 0, fmt.Errorf("%s is %s: want a whole number from 0 to %d, in plain digits", field, excerpt(text), limit)
	}
	return n, nil
}

func partitionNumber(text []byte) (int, error) {
	n, err := wholeNumber("partition", text, record.MaxPartitions-1)
	return int(n), err
}

func timestampNumber(text []byte) (int64, error) {
	if string(text) == "-1" { // Kafka's own "none"
		return record.Unknown, nil
	}
	return wholeNumber("timestamp", text, 1<<61)
}
