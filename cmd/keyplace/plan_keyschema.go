package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/rekey"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/source"
	"github.com/keyplace/keyplace/plan"
	"github.com/keyplace/keyplace/record"
	"github.com/keyplace/keyplace/registry"
)

// A keySchemaTrial writes keys as migrate copy would, in the form of the newest.
// A topic tells that beforehand. A file is taken to end as it begins.
type keySchemaTrial struct {
	*rekey.Trial
	schemas  *registry.Schemas
	target   registry.Target
	fromFile bool
	fileForm rekey.Form
}

// startKeySchemaTrial makes the plan rewrite its keys. It sets --to if neither that nor --from is given.
func (f *planFlags) startKeySchemaTrial(cmd *cobra.Command, schemas *registry.Schemas, config *plan.Config) (*keySchemaTrial, error) {
	if schemas == nil {
		return nil, errors.New("--to-key-schema needs --schema-registry")
	}
	t := &keySchemaTrial{schemas: schemas, target: registry.Target{ID: f.keySchema}, fromFile: f.source.file != ""}
	if err := schemas.LoadIDs(cmd.Context(), f.keySchema); err != nil { // even if there turn out to be no records
		return nil, err
	}
	if !t.fromFile {
		form, err := f.inspectTopic(cmd, migrate.Config{Schemas: schemas, Memory: migrate.Budget(config.Memory)})
		if err != nil {
			return nil, err
		}
		t.target.InHeader = form.InHeader
	}
	t.Trial = rekey.NewTrial(f.keySchema, int(config.Memory/32))
	config.Rekey = t.Rekey
	return t, nil
}

func (f *planFlags) inspectTopic(cmd *cobra.Command, config migrate.Config) (rekey.Form, error) {
	cluster, err := openCluster(cmd, f.source.connection, 8*time.Second)
	if err != nil {
		return rekey.Form{}, err
	}
	defer cluster.Close()
	t, err := cluster.Open(cmd.Context(), f.source.topics[0])
	if err != nil {
		return rekey.Form{}, err
	}
	if f.to == nil && f.from == nil {
		present, err := presentPlacement(cmd.Context(), t, config)
		if _, unclear := errors.AsType[migrate.Stop](err); unclear {
			return rekey.Form{}, fmt.Errorf("%w; give the new placement with --to", err)
		} else if err != nil {
			return rekey.Form{}, err
		}
		f.to = []countRange{{scheme: present, first: present.Count(), last: present.Count()}}
	}
	return rekey.FormOf(cmd.Context(), t)
}

// around returns a sink for the planner's, which calls Rekey.
func (t *keySchemaTrial) around(ctx context.Context, planner source.Sink) source.Sink {
	return func(records []record.Record) (err error) {
		if t.fromFile {
			t.fileForm.Add(records)
		}
		if t.Serializer == nil {
			t.target.InHeader = t.target.InHeader || t.fileForm.InHeader
			if t.Serializer, err = t.schemas.Serializer(ctx, t.target); err != nil {
				return err
			}
		}
		return cmp.Or(planner(records), t.Err())
	}
}

func (t *keySchemaTrial) outcome() (*rekey.Outcome, error) {
	if t.fromFile && t.fileForm.InHeader != t.target.InHeader {
		return nil, errors.New("the file's schema ids move between a prefix and a header, which changes every new key: plan on the topic itself")
	}
	return t.Outcome()
}
