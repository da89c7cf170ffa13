// Keyplace locates keys, audits how a topic was partitioned, plans a change of
// partitioning, and carries it out.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/report"
)

// version is set by `make dist`; other builds report their module's.
var version string

// errFinding ends a command that ran, and has reported what it found.
var errFinding = errors.New("finding")

func findingIf(found bool) error {
	if found {
		return errFinding
	}
	return nil
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C kills
	switch err := newRoot().ExecuteContext(ctx); {
	case errors.Is(err, errFinding):
		os.Exit(1)
	case err != nil:
		fmt.Fprintln(os.Stderr, "keyplace:", report.Plain(err.Error()))
		os.Exit(2)
	}
}

func newRoot() *cobra.Command {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		version = info.Main.Version
	}
	root := &cobra.Command{
		Use:   "keyplace",
		Short: "Find where Kafka keys go, and move them safely",
		Long: `Find where Kafka keys go, and move them safely.

A placement is name[/part][/encoding][:columns]@partitions, such as java@12; see "keyplace schemes".
Exit status: 0 fine, 1 a finding of audit or migrate, 2 could not run.`,
		Example: `  keyplace locate -n 12 user-42
  keyplace audit -b localhost:9092 -t orders
  keyplace plan -b localhost:9092 -t orders --to java@24`,
		Version:            version,
		SilenceErrors:      true,
		SilenceUsage:       true,
		DisableSuggestions: true, // they would break the one-line error
	}
	root.AddCommand(newLocate(), newSchemes(), newAudit(), newWatch(), newPlan(), newMigrate())
	refuseSecondValues(root)
	return root
}
