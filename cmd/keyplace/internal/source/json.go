package source

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/go-faster/jx"

	"github.com/keyplace/keyplace/record"
)

// json reads the objects that kcat -J and rpk print, on one line or several.
// It does not use encoding/json, which would replace the bytes of binary keys.
func (p *parser) json(in *bufio.Reader) error {
	var (
		row        jsonRow
		openArrays int
		anyKey     bool
	)
	p.line = 1
	// consume handles what data starts with, and returns its length, or 0 if it needs more data.
	consume := func(data []byte, atEOF bool) (int, error) {
		if gap := len(data) - len(bytes.TrimLeft(data, " \t\r\n,[]")); gap > 0 { // an array of objects reads the same
			openArrays += bytes.Count(data[:gap], []byte("[")) - bytes.Count(data[:gap], []byte("]"))
			return gap, nil
		}
		if data[0] == '%' { // one of kcat's remarks
			if end := bytes.IndexByte(data, '\n'); end >= 0 || !atEOF {
				return end + 1, nil
			}
		}
		length, err := row.read(data)
		switch {
		case !atEOF && (errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)):
			return 0, nil
		case err != nil:
			return 0, err
		}
		if err := p.checkTopic(row.topic); err != nil {
			return 0, err
		}
		if row.has.lostKey {
			p.lostKeys++
			return length, nil
		}
		anyKey = anyKey || row.Key != nil
		return length, p.emit(row.Key, &row.Record)
	}

	scanner := bufio.NewScanner(in)
	scanner.Buffer(make([]byte, bufferSize), maxDumpLine)
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if len(data) == 0 {
			return 0, nil, nil
		}
		length, err := consume(data, atEOF)
		if length == 0 || err != nil {
			return 0, nil, err
		}
		return length, data[:length], nil
	})
	for scanner.Scan() {
		p.line += bytes.Count(scanner.Bytes(), []byte("\n"))
	}
	switch {
	case scanner.Err() != nil:
		return overLong(scanner.Err(), maxDumpLine)
	case openArrays > 0:
		return errors.New("the array is not closed, so the file was cut short")
	case p.lostKeys > 0 && !anyKey:
		return errDecodedKey
	case p.lostKeys > 0:
		p.options.Warn(fmt.Sprintf("%s: leaving out the rows with a key_error: %v", p.name, errDecodedKey))
	}
	return nil
}

var errDecodedKey = errors.New("kcat has read the key as Avro, so its bytes are lost: dump with -s value=avro or without -s, or read the topic itself")

type jsonRow struct {
	record.Record
	decoder    jx.Decoder
	key, value []byte
	topic      []byte
	headers    jsonHeaders
	has        jsonFields
}

// jsonFields is what a row has shown so far.
type jsonFields struct {
	key, value, offset bool
	kcatField          bool // one that only kcat prints
	decodedValue       bool // the dump decoded the value or tried to, so its bytes are lost
	lostKey            bool // the dump failed to decode the key, and shows it as null
	valueSize          int64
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

	r.Record, r.topic, r.has = keyOnly(nil), nil, jsonFields{valueSize: record.Unknown}
	d.ResetBytes(object)
	fields, err := d.ObjIter()
	for err == nil && fields.Next() {
		err = r.readField(fields.Key())
	}
	if err != nil {
		return 0, err
	}
	return len(object), r.complete()
}

func (r *jsonRow) readField(name []byte) (err error) {
	switch string(name) {
	case "key":
		r.has.key = true
		r.Key, err = r.text(&r.key)
	case "key_schema_id":
		err = errDecodedKey
	case "key_error":
		r.has.lostKey = true
		err = r.decoder.Skip()
	case "headers":
		r.Headers, err = r.headers.read(&r.decoder)
	case "payload", "value":
		r.has.value = true
		if next := r.decoder.Next(); next != jx.String && next != jx.Null {
			r.has.decodedValue = true
			return r.decoder.Skip()
		}
		var value []byte
		value, err = r.text(&r.value)
		r.has.valueSize, r.Tombstone = int64(len(value)), value == nil
	case "value_schema_id", "payload_error":
		r.has.decodedValue = true
		err = r.decoder.Skip()
	case "value_size":
		r.has.valueSize, err = wholeNumber("value_size", r.raw(), maxRowCount)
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
		r.has.kcatField = true
		err = r.decoder.Skip()
	case "offset":
		r.has.offset = true
		r.Offset, _ = strconv.ParseInt(string(r.raw()), 10, 64) // it only shows whether records are missing
	default:
		err = r.decoder.Skip()
	}
	return err
}

// complete works out what the fields that were left out mean. rpk and Spark
// leave out a null key or value. kcat does not, so there someone has removed it.
func (r *jsonRow) complete() error {
	omitsNulls := r.has.offset && !r.has.kcatField
	if !r.has.key && r.Bytes == record.Unknown && (!omitsNulls || r.Partition == record.Unknown) {
		return errors.New(`the object has no "key"`)
	}
	size := r.has.valueSize
	switch {
	case r.has.decodedValue: // there was a value, even if it shows as null
		size, r.Tombstone = record.Unknown, false
	case r.has.value:
	case size == 0, // as rpk prints a tombstone when it leaves values out
		size == record.Unknown && omitsNulls && r.Timestamp != record.Unknown:
		size, r.Tombstone = 0, true
	}
	if size != record.Unknown {
		r.Bytes = int64(len(r.Key)) + size
	}
	return checkBytesKept(r.Key)
}

// raw cannot fail: read has checked the whole object.
func (r *jsonRow) raw() []byte {
	raw, _ := r.decoder.Raw()
	return raw
}

// text reads a string into buffer, or returns nil for null.
func (r *jsonRow) text(buffer *[]byte) (_ []byte, err error) {
	switch r.decoder.Next() {
	case jx.Null:
		return nil, r.decoder.Null()
	case jx.String:
		*buffer, err = r.decoder.StrAppend(append(*buffer, 0)[:0]) // not nil, even if empty
		return *buffer, err
	default:
		return nil, errors.New("the key is not a string, so the dump has decoded it and its bytes are lost")
	}
}
