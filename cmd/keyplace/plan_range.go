package main

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/plan"
)

const maxRangeCounts = 256

// A countRange is a scheme at each count from first to last, which is often just one.
type countRange struct {
	scheme      core.Scheme
	first, last int
	isRange     bool // it was written as one
}

func countRangesFlag(cmd *cobra.Command, into *[]countRange, name, usage string) {
	cmd.Flags().Var(repeated{parsed{"scheme", func(text string) error {
		r, err := parseCountRange(text)
		*into = append(*into, r)
		return err
	}}}, name, usage)
	completeSchemes(cmd, name)
}

var rangeSyntax = regexp.MustCompile(`(?s)^(.*@\s*\d+)\s*(\.\.+|[-–—…])\s*(\d*)\s*$`)

func parseCountRange(text string) (r countRange, err error) {
	match := rangeSyntax.FindStringSubmatch(text)
	if match != nil {
		text = match[1]
	}
	if err := schemeValue(func(s core.Scheme) { r.scheme = s }).Set(text); err != nil {
		return r, err
	}
	r.first, r.last = r.scheme.Count(), r.scheme.Count()
	if match == nil {
		return r, nil
	}
	r.isRange = true
	r.last, _ = strconv.Atoi(match[3]) // too many digits give the largest int
	switch {
	case match[2] != ".." || r.last < r.first:
		return r, errors.New("a range goes up from its first count to its last, as in java@12..48")
	case r.last > plan.MaxPartitions:
		return r, fmt.Errorf("the limit is %d partitions", plan.MaxPartitions)
	case r.last-r.first >= maxRangeCounts:
		return r, fmt.Errorf("the range has %d counts, and the limit is %d", r.last-r.first+1, maxRangeCounts)
	}
	return r, nil
}
