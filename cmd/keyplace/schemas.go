package main

import (
	"cmp"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/connect"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/registry"
)

// schemaFlags say where the schemas of keys are.
type schemaFlags struct {
	url, file string
	wait      time.Duration // for the registry, if not a minute
}

func (f *schemaFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.url, "schema-registry", "", "the Schema Registry's `URL`, unless -F has schema.registry.url")
	cmd.Flags().StringVar(&f.file, "key-schema", "", "an .avsc or .proto `file` that is every key's schema, in place of a registry")
	cmd.MarkFlagsMutuallyExclusive("schema-registry", "key-schema")
}

// open returns nil if neither a registry nor a file is given. It does not connect.
func (f *schemaFlags) open(connection connect.Options) (*registry.Schemas, error) {
	if f.file != "" {
		return registry.FromFile(f.file)
	}
	found, err := connection.Registry(f.url)
	if found == nil || err != nil {
		return nil, err
	}
	return registry.New(registry.Config{URLs: found.URLs, HTTPClient: found.Client, Wait: cmp.Or(f.wait, time.Minute)})
}

// withSchemas returns a scheme from a flag with the means to read Avro and Protobuf keys.
func withSchemas(scheme core.Scheme, schemas *registry.Schemas) (core.Scheme, error) {
	if schemas != nil {
		return schemas.Parse(scheme.String())
	}
	if errors.Is(scheme.Check(), core.ErrNeedsSchema) {
		return scheme, errors.New(scheme.String() + " needs the keys' schemas: give --schema-registry or --key-schema")
	}
	return scheme, nil
}

// allWithSchemas replaces each scheme with what withSchemas returns.
func allWithSchemas(schemes []core.Scheme, schemas *registry.Schemas) (err error) {
	for i := range schemes {
		if schemes[i], err = withSchemas(schemes[i], schemas); err != nil {
			return err
		}
	}
	return nil
}
