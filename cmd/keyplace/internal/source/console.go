package source

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"regexp"

	"github.com/keyplace/keyplace/record"
)

var (
	consoleRow = regexp.MustCompile(`(?m)^((CreateTime|LogAppendTime|Partition|Offset):-?\d+|NO_TIMESTAMP)\t`)
	// The consumer's key.separator takes the place of every tab.
	otherSeparator = regexp.MustCompile(`(?m)^((CreateTime|LogAppendTime|Partition|Offset):-?\d+|NO_TIMESTAMP)[^\d\r\n]`)
)

// checkConsoleSeparator refuses a separator that keys could hold too, which is any but a tab.
func checkConsoleSeparator(head []byte) error {
	if otherSeparator.Match(head) && !consoleRow.Match(head) {
		return errors.New("this is kafka-console-consumer's output with no tabs between its fields, so the key cannot be told: dump it again without key.separator")
	}
	return nil
}

func (p *parser) consoleOrTable(in *bufio.Reader) error {
	if head, _ := in.Peek(4096); consoleRow.Match(head) {
		return p.console(in)
	}
	return p.table(in)
}

// console reads kafka-console-consumer's output: labelled fields, the key, and
// perhaps the value. Nothing in it is escaped, so every row must have the first
// one's shape.
func (p *parser) console(in *bufio.Reader) error {
	head, _ := in.Peek(4096)
	if err := checkConsoleSeparator(head); err != nil {
		return err
	}
	var labels, fields int
	err := p.scan(in, maxDumpLine, func(line []byte) error {
		if labels == 0 && !consoleRow.Match(line) || len(bytes.Trim(line, "\t")) == 0 || bytes.HasPrefix(line, []byte("Processed a total of ")) {
			return nil // a title, an empty row, or the consumer's closing count
		}
		r := keyOnly(nil)
		rest, found, err := consoleLabels(line, &r)
		if err != nil {
			return err
		}
		unlabelled := bytes.Count(rest, []byte("\t")) + 1
		if labels == 0 {
			labels, fields = found, min(unlabelled, 2)
			// Nothing tells a key from a lone value, or from a header.
			if key, _, _ := bytes.Cut(rest, []byte("\t")); fields == 1 || bytes.Contains(key, []byte(":")) {
				p.options.Warn(fmt.Sprintf("%s: reading %s as the first key; if it is not, dump with print.key=true and print.headers=false", p.name, excerpt(key)))
			}
		}
		if found != labels || unlabelled != fields || bytes.HasPrefix(rest, []byte("NO_HEADERS")) {
			return errors.New("a key or value holds a tab or a line break, or headers were printed, so the key cannot be told: dump with print.value=false and print.headers=false, or with kcat -J")
		}

		key, value, hasValue := bytes.Cut(rest, []byte("\t"))
		if string(key) != "null" {
			r.Key = key
		}
		if hasValue {
			r.Tombstone = string(value) == "null"
			if r.Tombstone {
				value = nil
			}
			r.Bytes = int64(len(r.Key) + len(value))
		}
		if err := checkBytesKept(key); err != nil {
			return err
		}
		return p.emit(r.Key, &r)
	})
	if err == nil && labels == 0 && p.line > 1 {
		return errors.New("no row starts with CreateTime: or Partition:; dump with print.partition=true and print.key=true")
	}
	return err
}

// consoleLabels reads the fields before the key, which come in a fixed order.
func consoleLabels(line []byte, r *record.Record) (rest []byte, found int, err error) {
	for _, label := range []string{"CreateTime:", "LogAppendTime:", "NO_TIMESTAMP", "Partition:", "Offset:", "Delivery:", "Epoch:"} {
		field, after, more := bytes.Cut(line, []byte("\t"))
		number, labelled := bytes.CutPrefix(field, []byte(label))
		if !more || !labelled {
			continue
		}
		switch label {
		case "CreateTime:", "LogAppendTime:":
			r.Timestamp, err = timestampNumber(number)
		case "Partition:":
			r.Partition, err = partitionNumber(number)
		}
		if err != nil {
			return nil, 0, err
		}
		line, found = after, found+1
	}
	return line, found, nil
}
