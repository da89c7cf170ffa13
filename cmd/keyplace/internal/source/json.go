package source

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-faster/jx"

	"github.com/keyplace/keyplace/record"
)

// json reads the objects that kcat -J and rpk print, on one line or several.
// It does not use encoding/json, which would replace the bytes of binary keys.
func (p *parser) json(in *bufio.Reader) error {
	var row jsonRow
	openArrays := 0
	p.line = 1
	objects := bufio.NewScanner(in)
	objects.Buffer(make([]byte, bufferSize), maxDumpLine)
	objects.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		rest := bytes.TrimLeft(data, " \t\r\n,[]") // an array of objects reads the same
		gap := len(data) - len(rest)
		openArrays += bytes.Count(data[:gap], []byte("[")) - bytes.Count(data[:gap], []byte("]"))
		if len(data) == 0 {
			return 0, nil, nil
		} else if len(rest) == 0 {
			return len(data), data, nil
		}
		if rest[0] == '%' && bytes.IndexByte(rest, '\n') >= 0 { // kcat's remarks
			return gap + bytes.IndexByte(rest, '\n'), data[:gap], nil
		}
		length, err := row.read(rest)
		switch cut := errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) || rest[0] == '%'; {
		case cut && !atEOF && gap > 0:
			return gap, data[:gap], nil
		case cut && !atEOF:
			return 0, nil, nil
		case err == nil:
			if err = p.checkTopic(row.topic); err == nil {
				err = p.emit(row.Key, &row.Record)
			}
		}
		if err != nil {
			p.line += bytes.Count(data[:gap], []byte("\n"))
			return 0, nil, err
		}
		return gap + length, data[:gap+length], nil
	})
	for objects.Scan() {
		p.line += bytes.Count(objects.Bytes(), []byte("\n"))
	}
	if objects.Err() == nil && openArrays > 0 {
		return errors.New("the array is not closed, so the file was cut short")
	}
	return overLong(objects.Err(), maxDumpLine)
}

type jsonRow struct {
	record.Record
	decoder    jx.Decoder
	key, value []byte
	topic      []byte
}

// read parses the object that data starts with, and returns its length.
func (r *jsonRow) read(data []byte) (int, error) {
	d := &r.decoder
	d.ResetBytes(data)
	if d.Next() != jx.Object {
		return 0, fmt.Errorf("want a JSON object, got %s", excerpt(data))
	}
	object, err := d.Raw()
	if err != nil {
		return 0, fmt.Errorf("malformed JSON: %w", err)
	}

	r.Record, r.topic = keyOnly(nil), nil
	var hasKey, hasOffset, hasValue, byKcat bool
	valueSize := int64(record.Unknown)
	d.ResetBytes(object)
	fields, err := d.ObjIter()
	for err == nil && fields.Next() {
		switch string(fields.Key()) { // a variable would allocate each name
		case "key":
			hasKey = true
			r.Key, err = r.text("key", &r.key)
		case "payload", "value":
			var value []byte
			if d.Next() == jx.String || d.Next() == jx.Null {
				value, err = r.text("value", &r.value)
			} else {
				value, err = d.Raw() // decoded by a schema
			}
			hasValue, valueSize, r.Tombstone = true, int64(len(value)), value == nil
		case "value_size":
			valueSize, err = wholeNumber("value_size", r.raw(), maxRowCount)
		case "records":
			r.Count, err = wholeNumber("records", r.raw(), maxRowCount)
		case "bytes":
			r.Bytes, err = wholeNumber("bytes", r.raw(), maxRowCount)
		case "partition":
			r.Partition, err = partitionNumber(r.raw())
		case "ts", "timestamp":
			r.Timestamp, err = timestampNumber(r.raw())
		case "topic":
			if name := r.raw(); name[0] == '"' {
				r.topic = bytes.Trim(name, `"`)
			}
		case "tstype":
			byKcat, err = true, d.Skip()
		case "offset":
			hasOffset, err = true, d.Skip()
		default:
			err = d.Skip()
		}
	}
	if err != nil {
		return 0, err
	}
	// rpk leaves out a null key or value, and so does Spark. kcat does not, so someone has removed it.
	if !hasKey && r.Bytes == record.Unknown && (byKcat || !hasOffset || r.Partition == record.Unknown) {
		return 0, errors.New(`the object has no "key"`)
	}
	if !hasValue && !byKcat && valueSize == record.Unknown && hasOffset && r.Timestamp != record.Unknown {
		valueSize, r.Tombstone = 0, true
	}
	if valueSize != record.Unknown {
		r.Bytes = int64(len(r.Key)) + valueSize
	}
	return len(object), unmangled(r.Key)
}

// raw cannot fail: read has checked the whole object.
func (r *jsonRow) raw() []byte {
	raw, _ := r.decoder.Raw()
	return raw
}

// text reads a string into buffer, or returns nil for null.
func (r *jsonRow) text(name string, buffer *[]byte) (_ []byte, err error) {
	switch r.decoder.Next() {
	case jx.Null:
		return nil, r.decoder.Null()
	case jx.String:
		*buffer, err = r.decoder.StrAppend(append(*buffer, 0)[:0]) // not nil, even if empty
		return *buffer, err
	default:
		return nil, fmt.Errorf("the %s is not a string, so the dump has decoded it and its bytes are lost", name)
	}
}
