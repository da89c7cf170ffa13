package main

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// commandPaths returns the arguments that name cmd and each command below it.
func commandPaths(cmd *cobra.Command) [][]string {
	paths := [][]string{strings.Fields(cmd.CommandPath())[1:]}
	for _, sub := range cmd.Commands() {
		paths = append(paths, commandPaths(sub)...)
	}
	return paths
}

func TestEveryFlagRepeatsOrRefusesASecondValue(t *testing.T) {
	valid := map[string]string{
		"bool": "true", "duration": "1s", "scheme": "java@3", "size": "1GB", "time": "1d", "encoding": "hex",
	}
	for _, path := range commandPaths(newRoot()) {
		cmd, _, _ := newRoot().Find(path)
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if repeats(flag.Value) {
				return
			}
			given := "--" + flag.Name + "=1"
			if value, ok := valid[flag.Value.Type()]; ok {
				given = "--" + flag.Name + "=" + value
			}
			root := newRoot()
			root.SetOut(io.Discard)
			root.SetArgs(slices.Concat(path, []string{given, given}))
			if err := root.Execute(); err == nil || !strings.Contains(err.Error(), "--"+flag.Name+" is given 2 times") {
				t.Errorf("%s with %s twice: %v", cmd.CommandPath(), given, err)
			}
		})
	}
}
