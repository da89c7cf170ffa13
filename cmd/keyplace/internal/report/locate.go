package report

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/go-faster/jx"

	"github.com/keyplace/keyplace/core"
)

// A Locator writes where keys go, as it is given them.
type Locator struct {
	Refused int // keys that do not decode under some scheme

	out              *bufio.Writer
	schemes          []core.Scheme
	names            []string
	json, explain    bool
	started, refused bool
	line             jx.Writer
}

// NewLocator takes schemes that have a count.
func NewLocator(w io.Writer, schemes []core.Scheme, json, explain bool) *Locator {
	return &Locator{out: bufio.NewWriterSize(w, 64<<10), schemes: schemes, names: each(schemes, core.Scheme.String), json: json, explain: explain}
}

// Flush ends the output.
func (l *Locator) Flush() error { return l.out.Flush() }

// Locate writes a key's partition under each scheme.
func (l *Locator) Locate(key []byte) error {
	l.line.Reset()
	switch {
	case l.json:
		l.asJSON(key)
	case l.explain:
		l.explained(key)
	default:
		l.asRow(key)
	}
	if l.refused {
		l.Refused, l.refused = l.Refused+1, false
	}
	_, err := l.out.Write(l.line.Buf)
	return err
}

// place returns -1 and no error for a key that is spread.
func (l *Locator) place(s core.Scheme, key []byte) (hash int32, partition int, err error) {
	if hash, err = s.Hash(key); err == nil {
		partition, err = s.PartitionHash(hash, s.Count())
		return hash, partition, err
	}
	if errors.Is(err, core.ErrKeyless) {
		return 0, -1, nil
	}
	l.refused = true
	return 0, -1, err
}

func (l *Locator) asJSON(key []byte) {
	w := &l.line
	for i, s := range l.schemes {
		hash, partition, err := l.place(s, key)
		w.ObjStart()
		writeKey(w, key)
		w.RawStr(`,"scheme":`)
		w.Str(l.names[i])
		switch {
		case err != nil:
			w.RawStr(`,"error":`)
			w.Str(err.Error())
		case partition < 0:
			w.RawStr(`,"hash":null,"partition":null`)
		default:
			w.RawStr(`,"hash":`)
			w.Int32(hash)
			w.RawStr(`,"partition":`)
			w.Int(partition)
			if l.explain {
				arithmetic, _ := s.Explain(hash, s.Count())
				w.RawStr(`,"explain":`)
				w.Str(arithmetic)
			}
		}
		w.RawStr("}\n")
	}
}

func (l *Locator) explained(key []byte) {
	l.line.Buf = fmt.Appendf(l.line.Buf, "%s [% .32x]\n", quoteKey(key), key)
	for i, s := range l.schemes {
		hash, partition, err := l.place(s, key)
		text, _ := s.Explain(hash, s.Count())
		if err != nil {
			text = errors.Unwrap(err).Error() // without the scheme's name
		} else if partition < 0 {
			text = "not hashed: such records are spread over the partitions"
		}
		l.line.Buf = fmt.Appendf(l.line.Buf, "  %s: %s\n", Plain(l.names[i]), Plain(text))
	}
}

// asRow puts the key last, so that the columns line up without holding rows back.
func (l *Locator) asRow(key []byte) {
	const narrowest = len("spread")
	row := l.line.Buf
	if !l.started {
		for _, name := range l.names {
			row = fmt.Appendf(row, "%-*s  ", narrowest, Plain(name))
		}
		row, l.started = append(row, "key\n"...), true
	}
	var causes []string
	for i, s := range l.schemes {
		end := len(row) + max(len(l.names[i]), narrowest) + 2
		switch _, partition, err := l.place(s, key); {
		case err != nil:
			row, causes = append(row, "error"...), append(causes, Plain(err.Error()))
		case partition < 0:
			row = append(row, "spread"...)
		default:
			row = strconv.AppendInt(row, int64(partition), 10)
		}
		for row = append(row, ' '); len(row) < end; {
			row = append(row, ' ')
		}
	}
	if key == nil {
		row = append(row, "null"...)
	} else {
		row = strconv.AppendQuote(row, string(key))
	}
	if causes != nil {
		row = append(row, "  "+strings.Join(causes, "; ")...)
	}
	row = append(row, '\n')
	l.line.Buf = row
}

// Schemes lists every scheme name, and what it matches.
func Schemes(w io.Writer, json bool) error {
	var p page
	p.line("scheme\tnull key\tempty key\tmatches")
	for _, info := range core.Catalog() {
		rule := func(key []byte) string {
			if _, err := core.MustParse(info.Name).Hash(key); err != nil {
				return "spread"
			}
			return "hashed"
		}
		if !json {
			p.line("%s\t%s\t%s\t%s", info.Name, rule(nil), rule([]byte{}), info.Matches)
		} else if err := writeLine(w, map[string]any{
			"name": info.Name, "matches": info.Matches, "null_key": rule(nil), "empty_key": rule([]byte{}), "types": append([]string{}, info.Types...),
		}); err != nil {
			return err
		}
	}
	if json {
		return nil
	}
	p.line("\nWrite name[/encoding][:columns][@partitions], as in java@12 or 'spark/json:tenant string,id bigint@8'.")
	p.line("The last five take columns, and the encodings text, bigendian and json. Their partition is also the bucket to read.")
	return p.flush(w)
}
