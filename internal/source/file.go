package source

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxKeyLine  = 1 << 20  // a line that holds a key, or a row of counts
	maxDumpLine = 16 << 20 // one that holds a value too
	bufferSize  = 256 << 10
)

// formats read a file's rows into a parser.
var formats = map[string]func(*parser, *bufio.Reader) error{
	"lines":   (*parser).lines,
	"csv":     (*parser).table,
	"tsv":     (*parser).consoleOrTable,
	"console": (*parser).console,
	"jsonl":   (*parser).json,
	"json":    (*parser).json,
}

// Formats returns the values of FileOptions.Format.
func Formats() []string { return slices.Sorted(maps.Keys(formats)) }

// FileOptions say how to read a file.
type FileOptions struct {
	Format      string // or by the extension
	KeyEncoding KeyEncoding
	Window      Window
	Stdin       io.Reader // for the path "-"
	Progress    Progress
}

// File returns the records of a dump, or of a file with a key on each line.
func File(path string, o FileOptions) (Source, error) {
	extension := strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
	read, chosen := formats[strings.ToLower(cmp.Or(o.Format, strings.Replace(extension, "ndjson", "jsonl", 1)))]
	switch {
	case !chosen && o.Format != "":
		return Source{}, fmt.Errorf("unknown format %q: choose from %s", o.Format, strings.Join(Formats(), ", "))
	case !chosen:
		read = (*parser).linesUnlessDump
	}
	info := Info{Name: path, Sample: o.Window.String()}
	if path == "-" {
		info.Name = "standard input"
	}
	return Source{info, func(ctx context.Context, sink Sink) error {
		in := &meter{Reader: o.Stdin, total: Unknown, progress: o.Progress}
		if path != "-" {
			file, err := os.Open(path)
			if err != nil {
				return err
			}
			defer file.Close()
			if stat, err := file.Stat(); err == nil && stat.Mode().IsRegular() {
				in.total = stat.Size()
			}
			in.Reader = file
		}
		text := transform.NewReader(bufio.NewReaderSize(in, bufferSize), unicode.BOMOverride(transform.Nop))
		p := &parser{name: info.Name, options: o}
		return p.run(ctx, sink, func() error {
			rows := bufio.NewReaderSize(&filling{Reader: text}, bufferSize)
			if head, _ := rows.Peek(bufferSize); bytes.Count(head, []byte("\r")) > 1 && !bytes.Contains(head, []byte("\n")) {
				return errors.New("lines end with CR alone: save the file with LF or CRLF")
			}
			return read(p, rows)
		})
	}}, nil
}

// filling fills each buffer. Scanners start a row afresh after every read,
// which on short reads would be quadratic.
type filling struct {
	io.Reader
	err error // kept, because bufio.Reader.Peek forgets it
}

func (f *filling) Read(p []byte) (n int, err error) {
	for n < len(p) && f.err == nil {
		var more int
		more, f.err = f.Reader.Read(p[n:])
		n += more
	}
	return n, f.err
}

type meter struct {
	io.Reader
	done, total int64
	progress    Progress
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	m.done += int64(n)
	m.progress(m.done, m.total)
	return n, err
}

// A parser gathers a file's rows into batches, while the sink works on the last one.
type parser struct {
	name    string
	options FileOptions
	line    int

	batch       *batch
	full, empty chan *batch
	stopped     <-chan struct{}
}

type batch struct {
	records []Record
	keys    []byte
}

var errStopped = errors.New("stopped")

func (p *parser) run(ctx context.Context, sink Sink, read func() error) error {
	const inFlight = 3
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	p.full, p.empty, p.stopped = make(chan *batch, inFlight), make(chan *batch, inFlight), ctx.Done()
	for range inFlight {
		p.empty <- &batch{keys: []byte{}}
	}
	p.batch = <-p.empty
	var readErr error
	go func() { // not waited for after a failure: it may be blocked on standard input
		defer close(p.full)
		if readErr = read(); readErr == nil {
			p.full <- p.batch
		}
	}()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case b, more := <-p.full:
			if !more {
				return cmp.Or(context.Cause(ctx), p.locate(readErr))
			}
			if err := sink(b.records); err != nil {
				return err
			}
			b.records, b.keys = b.records[:0], b.keys[:0]
			p.empty <- b
		}
	}
}

func (p *parser) locate(err error) error {
	if _, reading := errors.AsType[*os.PathError](err); err == nil || reading {
		return err
	}
	return fmt.Errorf("%s, line %d: %w", p.name, max(p.line, 1), err)
}

// emit copies and decodes the record's key.
func (p *parser) emit(r *Record) (err error) {
	if window := &p.options.Window; !window.Since.IsZero() {
		if r.Timestamp == Unknown {
			return errors.New("--since needs a timestamp, and this row has none")
		} else if window.excludes(r.Timestamp) {
			return nil
		}
	}
	b := p.batch
	b.records = append(b.records, *r)
	if r.Key != nil {
		start := len(b.keys)
		if b.keys, err = p.options.KeyEncoding.Append(b.keys, r.Key); err != nil {
			return err
		}
		b.records[len(b.records)-1].Key = b.keys[start:]
	}
	if len(b.records) < batchSize && len(b.keys) < maxKeyLine {
		return nil
	}
	p.full <- b
	select {
	case p.batch = <-p.empty:
		return nil
	case <-p.stopped:
		return errStopped
	}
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
