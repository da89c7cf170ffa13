package source

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"regexp"
	"strconv"
	"unicode/utf8"
)

// A KeyEncoding is how text carries binary keys: one of KeyEncodings, or "" for none.
type KeyEncoding string

// KeyEncodings are two ways to write any bytes, and Kafka's Integer and Long serializers.
var KeyEncodings = []string{"hex", "base64", "int", "long"}

// Append appends the key that text stands for.
func (e KeyEncoding) Append(dst, text []byte) (_ []byte, err error) {
	switch e {
	case "hex":
		digits := bytes.TrimPrefix(bytes.TrimPrefix(text, []byte("0x")), []byte(`\x`))
		dst, err = hex.AppendDecode(dst, digits)
	case "base64":
		dst, err = base64.RawStdEncoding.AppendDecode(dst, bytes.TrimRight(text, "="))
	case "int":
		return appendNumber(dst, text, 4)
	case "long":
		return appendNumber(dst, text, 8)
	default:
		dst = append(dst, text...)
	}
	if err != nil {
		return dst, fmt.Errorf("the key %s is not %s", excerpt(text), e)
	}
	return dst, nil
}

func appendNumber(dst, text []byte, size int) ([]byte, error) {
	n, err := strconv.ParseInt(string(bytes.TrimSpace(text)), 10, 8*size)
	if err != nil {
		return dst, fmt.Errorf("the key %s is not a whole number that fits in %d bits", excerpt(text), 8*size)
	}
	var number [8]byte
	binary.BigEndian.PutUint64(number[:], uint64(n))
	return append(dst, number[8-size:]...), nil
}

// checkBytesKept refuses a key whose bytes were lost on the way into a dump.
func checkBytesKept(key []byte) error {
	if bytes.Contains(key, []byte(string(utf8.RuneError))) {
		return fmt.Errorf("the key %s has U+FFFD where the dump lost its bytes: read the topic itself, or %w", excerpt(key), ErrNeedsHex)
	}
	return nil
}

func (p *parser) lines(in *bufio.Reader) error {
	r := keyOnly(nil)
	return p.scan(in, maxKeyLine, func(line []byte) error { return p.emit(line, &r) })
}

// dumpShapes show that a file's lines are whole rows of a dump, and not keys.
var dumpShapes = []struct {
	format, what string
	shape        *regexp.Regexp
}{
	{"console", "kafka-console-consumer's output", regexp.MustCompile(`(?m)^((CreateTime|LogAppendTime):\d{13}|(Partition|Offset):\d|NO_TIMESTAMP|Option \S+ is deprecated |Processed a total of \d+ messages)`)},
	{"jsonl", "a dump in JSON", regexp.MustCompile(`\A[\s\[]*\{(\s*\n|.*"partition"\s*:.*"key"\s*:|.*"key"\s*:.*"partition"\s*:)`)},
	{"csv", "a table with a header", regexp.MustCompile(`(?im)(^|[,;\t])\s*"?(key"?[,;\t]\s*"?(partition|record|count|bytes)|(partition|records|count|bytes)"?[,;\t]\s*"?key\b)`)},
}

func (p *parser) linesUnlessDump(in *bufio.Reader) error {
	head, _ := in.Peek(4096)
	if err := checkConsoleSeparator(head); err != nil {
		return &FormatError{Cause: err.Error()}
	}
	for _, dump := range dumpShapes {
		if dump.shape.Match(head) {
			return &FormatError{Cause: "this looks like " + dump.what, Likely: dump.format}
		}
	}
	if bytes.IndexByte(head, 0) >= 0 {
		return &FormatError{Cause: "this is not text (compressed, Excel, Parquet, or UTF-16 without a BOM?), so it needs converting"}
	}
	return p.lines(in)
}
