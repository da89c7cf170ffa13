// Package registry places keys that Confluent's Avro and Protobuf serializers
// wrote, by the values that Spark's from_avro and from_protobuf read from them:
//
//	schemas := registry.MustNew(registry.Config{URLs: []string{"http://localhost:8081"}})
//	scheme := schemas.MustParse("spark/avro:tenant string,id bigint")
//
// Give the scheme to an adapter like any other. Columns are found by name in the
// schema that wrote each key, so a new schema id moves no key.
//
// For tools, [Schemas.Describe] and [Schemas.AppendIdentity] say what a key is
// whatever its schema's version, and a [Serializer] writes keys under a schema.
// These take JSON Schema keys too, which need no registry to be placed: core's json
// encoding reads them.
//
// It only reads from a registry, and never registers a schema.
package registry
