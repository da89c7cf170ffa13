package recipes

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/franz"
	"github.com/keyplace/keyplace/registry"
)

// AvroForSpark aligns a topic that has Avro keys with a bucketed table.
func AvroForSpark() kgo.Opt {
	schemas := registry.MustNew(registry.Config{URLs: []string{"http://localhost:8081"}})
	option := kgo.RecordPartitioner(franz.New(schemas.MustParse("spark/avro:tenant string,id bigint")))
	return option
}

// LoadedAtStart returns a scheme that does not need the registry for today's keys.
func LoadedAtStart(ctx context.Context, url, apiKey, apiSecret string) (core.Scheme, error) {
	schemas, err := registry.New(registry.Config{URLs: []string{url}, Username: apiKey, Password: apiSecret})
	if err != nil {
		return core.Scheme{}, err
	}
	if err := schemas.LoadSubject(ctx, "orders-key"); err != nil {
		return core.Scheme{}, err
	}
	return schemas.Parse("spark/protobuf:tenant string,id bigint")
}

// UnderLatestSchema returns a key as the topic's producers now write it.
func UnderLatestSchema(ctx context.Context, url string, key []byte) ([]byte, error) {
	schemas := registry.MustNew(registry.Config{URLs: []string{url}, Wait: time.Minute})
	serializer, err := schemas.Serializer(ctx, registry.Target{Subject: "orders-key"})
	if err != nil {
		return nil, err
	}
	rewritten, _, err := serializer.Rewrite(nil, key, nil)
	return rewritten, err
}
