package source

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/keyplace/keyplace/record"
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
	Warn        func(string)
}

// File returns the records of a dump, or of a file with a key on each line.
func File(path string, o FileOptions) (Source, error) {
	extension := strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
	if extension == "ndjson" {
		extension = "jsonl"
	}
	read, chosen := formats[strings.ToLower(cmp.Or(o.Format, extension))]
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
	p := &parser{name: info.Name, options: o, keys: []byte{}}
	return Source{Info: info, LostKeys: func() int64 { return p.lostKeys }, Read: func(ctx context.Context, sink Sink) error {
		in := &meter{Reader: o.Stdin, total: record.Unknown, progress: o.Progress}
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
		// The pipe lets an interrupt end a read that is blocked on standard input.
		text, pipe := io.Pipe()
		defer text.Close()
		defer context.AfterFunc(ctx, func() { pipe.CloseWithError(context.Cause(ctx)) })()
		go func() {
			pipe.CloseWithError(copyInBlocks(pipe, transform.NewReader(bufio.NewReaderSize(in, bufferSize), unicode.BOMOverride(transform.Nop))))
		}()
		p.sink = sink
		return p.run(ctx, read, bufio.NewReaderSize(text, bufferSize))
	}}, nil
}

// copyInBlocks writes only full blocks, until the last. Scanners start a row
// afresh after every read, which on short reads would be quadratic. Even on short
// rows, an audit of 2 million from kcat takes half as long again without it.
func copyInBlocks(to io.Writer, from io.Reader) error {
	blocks := bufio.NewWriterSize(to, bufferSize)
	_, err := blocks.ReadFrom(from)
	return cmp.Or(err, blocks.Flush())
}

// A meter reports how much has been read through it.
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
