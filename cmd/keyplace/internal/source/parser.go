package source

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/keyplace/keyplace/record"
)

// batchSize keeps a batch in the processor's cache.
const batchSize = 2048

// A parser gathers a file's rows into batches for a sink.
type parser struct {
	name    string
	options FileOptions
	line    int
	topic   string // as the rows name it

	records []record.Record
	keys    []byte
	sink    Sink
	sinkErr error
}

// run gives the parser's own errors their line.
func (p *parser) run(ctx context.Context, read func(*parser, *bufio.Reader) error, in *bufio.Reader) (err error) {
	if head, _ := in.Peek(bufferSize); bytes.Count(head, []byte("\r")) > 1 && !bytes.Contains(head, []byte("\n")) {
		err = errors.New("lines end with CR alone: save the file with LF or CRLF")
	} else if err = read(p, in); err == nil {
		err = p.flush()
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err == nil || p.sinkErr != nil:
		return p.sinkErr
	default:
		return fmt.Errorf("%s, line %d: %w", p.name, max(p.line, 1), err)
	}
}

// emit adds r with a decoded copy of key.
func (p *parser) emit(key []byte, r *record.Record) (err error) {
	if r.Count == 0 {
		return nil
	}
	if window := &p.options.Window; !window.Since.IsZero() {
		if r.Timestamp == record.Unknown {
			return errors.New("--since needs a timestamp, and this row has none")
		} else if window.excludes(r.Timestamp) {
			return nil
		}
	}
	p.records = append(p.records, *r)
	if start := len(p.keys); key != nil {
		if p.keys, err = p.options.KeyEncoding.Append(p.keys, key); err != nil {
			return err
		}
		p.records[len(p.records)-1].Key = p.keys[start:]
	}
	if len(p.records) < batchSize && len(p.keys) < maxKeyLine {
		return nil
	}
	return p.flush()
}

// checkTopic refuses a second topic, whose keys would pass for the first one's.
func (p *parser) checkTopic(name []byte) error {
	if p.topic == "" {
		p.topic = string(name)
	} else if len(name) > 0 && p.topic != string(name) {
		return fmt.Errorf("this row is from topic %s, and those above from %.60q: give one topic at a time", excerpt(name), p.topic)
	}
	return nil
}

func (p *parser) flush() error {
	p.sinkErr = p.sink(p.records)
	p.records, p.keys = p.records[:0], p.keys[:0]
	return p.sinkErr
}

// scan shows each line that is not empty, without its LF or CRLF.
func (p *parser) scan(in io.Reader, limit int, each func(line []byte) error) error {
	lines := bufio.NewScanner(in)
	lines.Buffer(make([]byte, bufferSize), limit)
	for lines.Scan() {
		if p.line++; len(lines.Bytes()) == 0 {
			continue
		}
		if err := each(lines.Bytes()); err != nil {
			return err
		}
	}
	p.line++
	return overLong(lines.Err(), limit)
}

func overLong(err error, limit int) error {
	if errors.Is(err, bufio.ErrTooLong) {
		return fmt.Errorf("the row is longer than the limit of %d MiB", limit>>20)
	}
	return err
}
