package main

import (
	"fmt"
	"os"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/rules"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/registry"
)

func readRules(path string, schemas *registry.Schemas) (rules.Set, error) {
	file, err := os.Open(path)
	if err != nil {
		return rules.Set{}, err
	}
	defer file.Close()
	set, err := rules.Parse(file, func(notation string) (core.Scheme, error) {
		scheme, err := core.Parse(notation)
		if err == nil {
			scheme, err = withSchemas(scheme, schemas)
		}
		if err == nil {
			err = scheme.Check()
		}
		return scheme, err
	})
	if err != nil {
		return set, fmt.Errorf("%s: %w", path, err)
	}
	return set, nil
}
