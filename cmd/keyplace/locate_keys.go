package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/locate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/report"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/source"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/record"
	"github.com/keyplace/keyplace/registry"
)

// schemaEncodings are the values of --key-encoding that need a schema.
var schemaEncodings = []string{"avro", "protobuf", "json"}

// keyFlags give locate its keys, and say how they become bytes.
type keyFlags struct {
	file    sourceFlags
	escaped [][]byte
	null    bool
	headers record.Headers

	schemaEncoding string
	target         registry.Target
}

func newKeyFlags(cmd *cobra.Command) *keyFlags {
	f, flags := new(keyFlags), cmd.Flags()
	f.file.forFile(cmd)
	encodings := slices.Concat(source.KeyEncodings, schemaEncodings)
	keyEncodingFlag(cmd, encodings, func(encoding string) {
		if slices.Contains(schemaEncodings, encoding) {
			f.schemaEncoding = encoding
		} else {
			f.file.options.KeyEncoding = source.KeyEncoding(encoding)
		}
	})
	flags.IntVar(&f.target.ID, "key-schema-id", 0, "write keys under the schema with this `id`, and not that of the topic's newest key")
	flags.StringVar(&f.target.Message, "key-message", "", "the Protobuf `message` of the keys, if not the newest key's or the schema's first")
	flags.Var(repeated{parsed{"key", func(text string) error {
		key, err := unescape(text)
		f.escaped = append(f.escaped, key)
		return err
	}}}, strings.TrimPrefix(report.EscapedKey, "--"), `a key with escapes such as \x00, as reports print it; may be repeated`)
	flags.BoolVar(&f.null, strings.TrimPrefix(report.NullKey, "--"), false, "locate the null key")
	flags.VarP(repeated{parsed{"name=value", func(text string) error {
		name, value, ok := strings.Cut(text, "=")
		if !ok {
			return errors.New("want name=value")
		}
		f.headers = f.headers.Append(name, append([]byte{}, value...))
		return nil
	}}}, "header", "H", "a header of each record, for a scheme with header(NAME); may be repeated")
	return f
}

// unescape reads the backslash escapes of a Go string.
func unescape(text string) ([]byte, error) {
	key, err := strconv.Unquote(`"` + strings.ReplaceAll(text, `"`, `\x22`) + `"`)
	if err != nil || !utf8.ValidString(text) || strings.Contains(text, `\"`) {
		return nil, errors.New(`want text in which each backslash starts an escape such as \x5c`)
	}
	return append([]byte{}, key...), nil
}

// check lets a header stand for a record with no key.
func (f *keyFlags) check(args []string) error {
	given := len(args)+len(f.escaped) > 0 || f.null
	switch {
	case f.schemaEncoding == "" && (f.target.ID != 0 || f.target.Message != ""):
		return errors.New("--key-schema-id and --key-message need --key-encoding avro, protobuf or json")
	case !given && !f.file.given() && f.headers != nil:
		f.null = true
	case given == f.file.given():
		return errors.New("give keys as arguments, or --file, but not both")
	}
	return f.file.check()
}

// each calls use for the keys that were given, or else for those in the file.
// Serialize turns a key as people know it into its bytes.
func (f *keyFlags) each(cmd *cobra.Command, args []string, serialize, use func(*record.Record) error) error {
	var given []record.Record
	for _, text := range args {
		key, err := f.file.options.KeyEncoding.Append([]byte{}, []byte(text))
		r := record.Record{Key: key, Headers: slices.Clip(f.headers)}
		if err == nil {
			err = serialize(&r)
		}
		if err != nil {
			return err
		}
		given = append(given, r)
	}
	for _, key := range f.escaped {
		given = append(given, record.Record{Key: key, Headers: f.headers})
	}
	if f.null {
		given = append(given, record.Record{Headers: f.headers})
	}
	for i := range given {
		if err := use(&given[i]); err != nil {
			return err
		}
	}
	if !f.file.given() {
		return nil
	}
	return f.eachInFile(cmd, serialize, use)
}

func (f *keyFlags) eachInFile(cmd *cobra.Command, serialize, use func(*record.Record) error) error {
	err := f.file.one(cmd, func(s source.Source) error {
		return s.Read(cmd.Context(), func(records []record.Record) error {
			for i := range records {
				r := &records[i]
				r.Headers = append(slices.Clip(r.Headers), f.headers...)
				if err := serialize(r); err != nil {
					return err
				}
				if err := use(r); err != nil {
					return err
				}
			}
			return nil
		})
	})
	if errors.Is(err, source.ErrEmpty) { // no keys have no partitions, which misleads nobody
		return nil
	}
	return err
}

// serializer returns what each needs. The topic is nil if it was not opened.
func (f *keyFlags) serializer(cmd *cobra.Command, schemas *registry.Schemas, name string, t *topic.Topic, placements []core.Scheme) (func(*record.Record) error, error) {
	if f.schemaEncoding == "" {
		return func(*record.Record) error { return nil }, nil
	}
	if schemas == nil {
		return nil, fmt.Errorf("--key-encoding %s needs the keys' schema: give --schema-registry or --key-schema", f.schemaEncoding)
	}
	target := f.target
	if name != "" {
		target.Subject = name + "-key"
	}
	newest, err := f.newestSchema(cmd, t, schemas)
	if err != nil {
		return nil, err
	}
	if newest != nil {
		target.ID, target.InHeader = cmp.Or(target.ID, int(newest.ID.ID)), newest.InHeader
		if newest.Encoding == "protobuf" {
			target.Message = cmp.Or(target.Message, newest.Name)
		}
	}
	z, err := schemas.Serializer(cmd.Context(), target)
	switch {
	case errors.Is(err, registry.ErrNoTarget):
		return nil, errors.New("say which schema the keys have: give -t, or --key-schema-id")
	case err != nil:
		return nil, err
	case z.Encoding() != f.schemaEncoding:
		return nil, fmt.Errorf("the keys' schema is for --key-encoding %s, not %s", z.Encoding(), f.schemaEncoding)
	case newest != nil && newest.ID.Framing != z.ID().Framing:
		return nil, fmt.Errorf("the keys of topic %s have a kind of prefix that locate does not write: give a key's bytes, with --key-encoding hex", name)
	case newest != nil && newest.ID != z.ID() && f.target.ID == 0:
		return nil, fmt.Errorf("the newest key of topic %s has the schema %s, which is not its subject's latest: give --key-schema-id", name, newest.ID)
	}
	return locate.Serializer{Serializer: z, Placements: placements}.Serialize, nil
}

// newestSchema returns nil if there is no topic, or no key in it.
func (f *keyFlags) newestSchema(cmd *cobra.Command, t *topic.Topic, schemas *registry.Schemas) (*registry.Description, error) {
	if t == nil {
		return nil, nil
	}
	newest, others, err := locate.NewestSchemas(cmd.Context(), t, schemas)
	if err == nil && len(others) > 0 && f.target.ID == 0 {
		cmd.PrintErrf("keyplace: using schema %s, as the newest key does. Others have %s, and may be elsewhere: see --key-schema-id\n", newest.ID, others)
	}
	return newest, err
}

// warnOfText is for keys given as text, which are not those of a topic whose keys have a schema.
func warnOfText(cmd *cobra.Command, t *topic.Topic, schemas *registry.Schemas) {
	if t == nil || schemas == nil {
		return
	}
	if newest, _, _ := locate.NewestSchemas(cmd.Context(), t, schemas); newest != nil { // a failure costs only the warning
		cmd.PrintErrf("keyplace: the keys of topic %s have a schema, and these are taken as text: give --key-encoding %s\n", t.Name, newest.Encoding)
	}
}
