package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// counted is a flag that holds one value, and knows how many it was given.
type counted struct {
	pflag.Value
	times int
}

func (c *counted) Set(text string) error {
	c.times++
	return c.Value.Set(text)
}

// repeated marks a flag of our own that keeps every value.
type repeated struct{ pflag.Value }

func repeats(value pflag.Value) bool {
	switch value.(type) {
	case pflag.SliceValue, repeated:
		return true
	}
	return false
}

// refuseSecondValues makes it an error, in every command, to repeat a flag that
// would keep only its last value. The check comes after parsing, because shell
// completion parses the same flags twice.
func refuseSecondValues(root *cobra.Command) {
	countValues(root)
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		cmd.Flags().Visit(func(flag *pflag.Flag) {
			if c, ok := flag.Value.(*counted); ok && c.times > 1 {
				err = fmt.Errorf("--%s is given %d times, but takes one value", flag.Name, c.times)
			}
		})
		return err
	}
}

func countValues(cmd *cobra.Command) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if !repeats(flag.Value) {
			flag.Value = &counted{Value: flag.Value}
		}
	})
	for _, sub := range cmd.Commands() {
		countValues(sub)
	}
}
