package registry

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/keyplace/keyplace/registry/internal/schema"
)

var fileFormats = map[string]schema.Format{".avsc": schema.Avro, ".proto": schema.Protobuf}

// FromFile takes an .avsc or .proto file as the schema of every key, whatever id
// its prefix has. A .proto file's imports are sought in its directory and those
// above it.
func FromFile(path string) (*Schemas, error) {
	format, ok := fileFormats[strings.ToLower(filepath.Ext(path))]
	if !ok {
		return nil, fmt.Errorf("%s: a key's schema is an .avsc or a .proto file", path)
	}
	text, err := readSchemaFile(path)
	if err != nil {
		return nil, err
	}
	var sources sourceList
	var parsed *schema.Schema
	err = addFile(&sources, format, path, schema.Source{Text: text})
	if err == nil {
		parsed, err = schema.Parse(format, sources.inOrder)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &Schemas{file: parsed}, nil
}

func addFile(sources *sourceList, format schema.Format, first string, source schema.Source) error {
	return sources.add(source, func() error {
		if format != schema.Protobuf {
			return nil
		}
		imports, err := schema.Imports(source)
		if err != nil {
			return err
		}
		for _, name := range imports {
			if sources.seen[name] {
				continue
			}
			text, err := readImport(first, name)
			if err == nil {
				err = addFile(sources, format, first, schema.Source{Name: name, Text: text})
			}
			if err != nil && !errors.Is(err, fs.ErrNotExist) { // it may be built in, or define only options
				return err
			}
		}
		return nil
	})
}

// readImport tries each directory that could be the root of the importer's tree.
func readImport(importer, name string) (string, error) {
	below, err := filepath.Abs(importer)
	if err != nil {
		return "", err
	}
	for dir := filepath.Dir(below); dir != below && filepath.IsLocal(name); below, dir = dir, filepath.Dir(dir) {
		if text, err := readSchemaFile(filepath.Join(dir, name)); !errors.Is(err, fs.ErrNotExist) {
			return text, err
		}
	}
	return "", fs.ErrNotExist
}

func readSchemaFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, 2*maxSchemaText))
	text := strings.TrimPrefix(string(data), "\ufeff")
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		return "", fmt.Errorf("%s is UTF-16: save it as UTF-8", path)
	}
	return text, err
}
