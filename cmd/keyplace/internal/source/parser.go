package source

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/keyplace/keyplace/record"
)

// batchSize is how many records a sink gets at a time.
const batchSize = 2048

// A parser gathers a file's rows into batches for a sink.
type parser struct {
	name      string
	options   FileOptions
	line      int
	topicName string // as the rows give it
	anyRecord bool   // whether or not it was in the window
	lostKeys  int64  // rows that were left out, since the dump could not read their keys

	batch   []record.Record
	keys    []byte // and headers
	sink    Sink
	sinkErr error
}

// run gives the parser's own errors their line.
func (p *parser) run(ctx context.Context, read func(*parser, *bufio.Reader) error, in *bufio.Reader) error {
	err := p.readAll(read, in)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case p.sinkErr != nil:
		return p.sinkErr
	case err != nil:
		return fmt.Errorf("%s, line %d: %w", p.name, max(p.line, 1), err)
	case !p.anyRecord:
		return fmt.Errorf("%w in %s", ErrEmpty, p.name)
	}
	return nil
}

func (p *parser) readAll(read func(*parser, *bufio.Reader) error, in *bufio.Reader) error {
	head, err := in.Peek(bufferSize)
	if len(head) == 0 && errors.Is(err, io.EOF) {
		return nil
	}
	if bytes.Count(head, []byte("\r")) > 1 && !bytes.Contains(head, []byte("\n")) {
		return errors.New("lines end with CR alone: save the file with LF or CRLF")
	}
	if err := read(p, in); err != nil {
		return err
	}
	return p.flush()
}

// emit adds r with a decoded copy of key, and a copy of its headers.
func (p *parser) emit(key []byte, r *record.Record) error {
	if r.Count == 0 {
		return nil
	}
	p.anyRecord = true
	if window := &p.options.Window; !window.Since.IsZero() {
		if r.Timestamp == record.Unknown {
			return errors.New("this row has no timestamp, so the file cannot be sampled by time")
		} else if window.excludes(r.Timestamp) {
			return nil
		}
	}
	p.batch = slices.Grow(p.batch, 1)[:len(p.batch)+1]
	p.batch[len(p.batch)-1] = *r // append would copy it twice
	if key != nil {
		keys, err := p.options.KeyEncoding.Append(p.keys, key)
		if err != nil {
			return err
		}
		p.batch[len(p.batch)-1].Key = keys[len(p.keys):]
		p.keys = keys
	}
	if len(r.Headers) > 0 {
		p.keys = append(p.keys, r.Headers...)
		p.batch[len(p.batch)-1].Headers = p.keys[len(p.keys)-len(r.Headers):]
	}
	if len(p.batch) < batchSize && len(p.keys) < maxKeyLine {
		return nil
	}
	return p.flush()
}

// checkTopic refuses a second topic, whose keys would pass for the first one's.
func (p *parser) checkTopic(name []byte) error {
	if p.topicName == "" {
		p.topicName = string(name)
	} else if len(name) > 0 && p.topicName != string(name) {
		return fmt.Errorf("this row is from topic %s, and those above from %.60q: give one topic at a time", excerpt(name), p.topicName)
	}
	return nil
}

func (p *parser) flush() error {
	p.sinkErr = p.sink(p.batch)
	p.batch, p.keys = p.batch[:0], p.keys[:0]
	return p.sinkErr
}

// scan calls each for every line that is not empty, without its LF or CRLF.
func (p *parser) scan(in io.Reader, limit int, each func(line []byte) error) error {
	lines := bufio.NewScanner(in)
	lines.Buffer(make([]byte, bufferSize), limit)
	for lines.Scan() {
		p.line++
		if len(lines.Bytes()) == 0 {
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
