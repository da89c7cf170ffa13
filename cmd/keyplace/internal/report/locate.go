package report

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/go-faster/jx"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/locate"
	"github.com/keyplace/keyplace/core"
)

// Locations writes where keys go, as it is given them.
type Locations struct {
	out           *bufio.Writer
	names         []string
	json, explain bool
	started       bool
	jsonWriter    jx.Writer
}

// NewLocations returns a writer for what a locator with these placements finds.
func NewLocations(w io.Writer, placements []core.Scheme, json, explain bool) *Locations {
	return &Locations{out: bufio.NewWriterSize(w, 64<<10), names: each(placements, core.Scheme.String), json: json, explain: explain}
}

// Flush ends the output.
func (l *Locations) Flush() error { return l.out.Flush() }

// Write writes a key's location under each placement.
func (l *Locations) Write(key []byte, locations []locate.Location) error {
	text := l.out.AvailableBuffer()
	switch {
	case l.json:
		text = l.appendJSON(text, key, locations)
	case l.explain:
		text = l.appendExplained(text, key, locations)
	default:
		text = l.appendRow(text, key, locations)
	}
	_, err := l.out.Write(text)
	return err
}

func (l *Locations) appendJSON(text, key []byte, locations []locate.Location) []byte {
	w := &l.jsonWriter
	w.Buf = text
	for i, at := range locations {
		w.ObjStart()
		writeKey(w, key)
		w.RawStr(`,"scheme":`)
		w.Str(l.names[i])
		switch {
		case at.Err != nil:
			w.RawStr(`,"error":`)
			w.Str(at.Err.Error())
		case at.Spread:
			w.RawStr(`,"hash":null,"partition":null`)
		default:
			w.RawStr(`,"hash":`)
			w.Int32(at.Hash)
			w.RawStr(`,"partition":`)
			w.Int(at.Partition)
			if l.explain {
				w.RawStr(`,"explain":`)
				w.Str(at.Arithmetic)
			}
		}
		w.RawStr("}\n")
	}
	return w.Buf
}

func (l *Locations) appendExplained(text, key []byte, locations []locate.Location) []byte {
	text = fmt.Appendf(text, "%s [% .32x]\n", quoteKey(key), key)
	for i, at := range locations {
		explanation := at.Arithmetic
		if at.Err != nil {
			explanation = cmp.Or(errors.Unwrap(at.Err), at.Err).Error() // without the scheme's name
		} else if at.Spread {
			explanation = "not hashed: such records are spread over the partitions"
		}
		text = fmt.Appendf(text, "  %s: %s\n", Plain(l.names[i]), Plain(explanation))
	}
	return text
}

// appendRow puts the key last, so that the columns line up without holding rows back.
func (l *Locations) appendRow(text, key []byte, locations []locate.Location) []byte {
	const narrowest = len("spread")
	if !l.started {
		for _, name := range l.names {
			text = fmt.Appendf(text, "%-*s  ", narrowest, Plain(name))
		}
		text = append(text, "key\n"...)
		l.started = true
	}
	var causes []string
	for i, at := range locations {
		end := len(text) + max(len(l.names[i]), narrowest) + 2
		switch {
		case at.Err != nil:
			text = append(text, "error"...)
			causes = append(causes, Plain(at.Err.Error()))
		case at.Spread:
			text = append(text, "spread"...)
		default:
			text = strconv.AppendInt(text, int64(at.Partition), 10)
		}
		text = append(text, ' ')
		for len(text) < end {
			text = append(text, ' ')
		}
	}
	text = appendKey(text, key)
	if causes != nil {
		text = append(text, "  "+strings.Join(causes, "; ")...)
	}
	return append(text, '\n')
}

// Schemes lists every scheme name, and what it matches. The text has the parts and encodings too.
func Schemes(w io.Writer, schemes []locate.Scheme, parts, encodings []locate.Term, json bool) error {
	if json {
		return writeLines(w, schemes)
	}
	var p page
	p.line("scheme\tnull key\tempty key\tmatches")
	var typed []string
	for _, s := range schemes {
		p.line("%s\t%s\t%s\t%s", s.Name, s.NullKey, s.EmptyKey, s.Matches)
		if len(s.Types) > 0 {
			typed = append(typed, s.Name)
		}
	}
	p.line("\npart\thashes")
	for _, part := range parts {
		p.line("%s\t%s", part.Notation, part.Meaning)
	}
	p.line("\nencoding\treads")
	for _, encoding := range encodings {
		p.line("%s\t%s", encoding.Notation, encoding.Meaning)
	}
	p.line("\nWrite name[(parameter)][/part]...[/encoding][:columns][@partitions], as in java@12, java/windowed@6 or 'spark/json:tenant string,id bigint@8'.")
	p.line("Every name takes parts. These also take columns and an encoding: %s.", strings.Join(typed, ", "))
	p.line("For Spark, Hive and Iceberg the partition is also the bucket to read.")
	p.line("\nNext: keyplace audit finds the scheme that wrote a topic, and keyplace locate where one puts a key.")
	return p.flush(w)
}
