package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/connect"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/core"
)

const (
	migrationExample = "-b localhost:9092 -t orders --to-topic orders-v2 --to java@24"

	// How long a step waits for a broker that is away.
	migrationPatience = time.Minute
	followPatience    = 10 * time.Minute
)

func newMigrate() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Move a topic to another placement, without losing or reordering a record",
		Example: "  keyplace migrate cutover " + migrationExample + "\n  keyplace migrate status " + migrationExample +
			"\n  keyplace migrate copy " + migrationExample + " --dry-run",
		// The flags belong to a step, and must not hide that its name is wrong.
		FParseErrWhitelist:         cobra.FParseErrWhitelist{UnknownFlags: true},
		SuggestionsMinimumDistance: 2,
	}
	cmd.AddCommand(newCutover(), newStatus(), newCopy(), newVerify(), newGroups(), newBack())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		const steps = "cutover, status, copy, verify, groups or back"
		if len(args) == 0 {
			return errors.New("give a step: " + steps)
		}
		if similar := cmd.SuggestionsFor(args[0]); similar != nil {
			return fmt.Errorf("unknown step %q: did you mean %s?", args[0], strings.Join(similar, " or "))
		}
		return fmt.Errorf("unknown step %q: choose %s", args[0], steps)
	}
	return cmd
}

// migrationFlags name the migrations that a step works on.
type migrationFlags struct {
	from, into       connect.Options
	sources, targets []string
	suffix           string
	placements       []core.Scheme
	schemas          schemaFlags
	keySchema        int
	memory           func() int64
	json             *bool

	// A step may set these.
	anyOrder  bool
	patience  time.Duration
	goingBack bool
}

// A step is given its migrations, and a function that clears the progress bar before it prints.
type step func(configs []migrate.Config, clearProgress func()) error

func newMigrationFlags(cmd *cobra.Command) *migrationFlags {
	f := &migrationFlags{into: connect.Options{Target: true}, patience: migrationPatience}
	connectionFlags(cmd, &f.from)
	connectionFlags(cmd, &f.into)
	cmd.Flags().StringArrayVarP(&f.sources, "topic", "t", nil, "the source `topic`; repeat it for topics that move together")
	cmd.Flags().StringArrayVar(&f.targets, "to-topic", nil, "the target `topic`, one for each -t; on another cluster it may keep its name")
	cmd.Flags().StringVar(&f.suffix, "to-suffix", "", "name each target after its source, with this `suffix`")
	schemesFlag(cmd, &f.placements, "to", "the target's placement, such as java@24, for all topics or for each in turn")
	f.schemas.addTo(cmd)
	cmd.Flags().IntVar(&f.keySchema, "to-key-schema", 0, "rewrite every key under the schema with this `id`")
	f.memory, f.json = memoryFlag(cmd), jsonFlag(cmd)
	cmd.Flags().Lookup("memory").Usage = "memory budget, for all topics together (default 512MiB)"
	cmd.MarkFlagsMutuallyExclusive("to-topic", "to-suffix")
	_ = cmd.MarkFlagRequired("topic")
	cmd.Args, cmd.Example = cobra.NoArgs, fmt.Sprintf("  keyplace migrate %s %s%s", cmd.Use, migrationExample, cmd.Example)
	return f
}

func (f *migrationFlags) withAnyOrder(cmd *cobra.Command, usage string) {
	cmd.Flags().BoolVar(&f.anyOrder, "any-order", false, usage)
}

// run connects, and calls the step.
func (f *migrationFlags) run(cmd *cobra.Command, do step) error {
	configs, err := f.configs()
	if err != nil {
		return err
	}
	from, err := openCluster(cmd, f.from, f.patience)
	if err != nil {
		return err
	}
	defer from.Close()
	into := from
	if f.into.Given() {
		if into, err = openCluster(cmd, f.into, f.patience); err != nil {
			return fmt.Errorf("the target's cluster: %w", err)
		}
		defer into.Close()
	}
	bar := newProgress(cmd, false)
	defer bar.clear()
	topics := map[migrate.Address]bool{}
	for i := range configs {
		c := &configs[i]
		c.From.Cluster, c.Into.Cluster, c.Progress = from, into, bar.setStage
		topics[c.From], topics[c.Into] = true, true
	}
	if len(topics) < 2*len(configs) {
		return errors.New("each target must be another topic than the source, and no topic may be named twice")
	}
	return withRemedy(do(configs, bar.clear))
}

func (f *migrationFlags) configs() ([]migrate.Config, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	schemas, err := f.schemas.open(f.from)
	if err != nil {
		return nil, err
	}
	if f.keySchema != 0 && schemas == nil {
		return nil, errors.New("--to-key-schema needs --schema-registry")
	}
	budget := migrate.Budget(max(f.memory(), 32<<20) / int64(len(f.sources)))
	var configs []migrate.Config
	for i, source := range f.sources {
		c := migrate.Config{KeySchema: f.keySchema, Schemas: schemas, AnyOrder: f.anyOrder, Memory: budget}
		c.From.Name, c.Into.Name = source, source+f.suffix
		if f.targets != nil {
			c.Into.Name = f.targets[i]
		}
		if f.placements != nil {
			if c.Placement, err = withSchemas(f.placements[i%len(f.placements)], schemas); err != nil {
				return nil, err
			}
		}
		if c.Placement.Count() == 0 && !f.goingBack {
			return nil, fmt.Errorf("--to needs a count, as in %s", c.Placement.At(24))
		}
		configs = append(configs, c)
	}
	return configs, nil
}

func (f *migrationFlags) check() error {
	topics := len(f.sources)
	switch {
	case f.placements == nil && !f.goingBack:
		return errors.New("give the target's placement, as in --to java@24")
	case len(f.placements) > 1 && len(f.placements) != topics:
		return fmt.Errorf("there are %d of --to and %d of -t: give one --to, or one for each topic", len(f.placements), topics)
	case f.targets != nil && len(f.targets) != topics:
		return fmt.Errorf("there are %d of -t and %d of --to-topic: give a target for each topic, or --to-suffix", topics, len(f.targets))
	case f.targets == nil && f.suffix == "" && !f.into.Given():
		return errors.New("name the target: give --to-topic, --to-suffix, or another cluster with --to-bootstrap-server")
	case f.keySchema < 0:
		return errors.New("--to-key-schema takes a schema's id")
	}
	return nil
}

var remedies = map[migrate.Remedy]string{
	migrate.RunCopy:        "run migrate copy",
	migrate.CatchUp:        "stop the producers, end their transactions and run migrate copy, or keep migrate copy --follow running",
	migrate.StartAgain:     "delete the target, and copy again",
	migrate.ComeBackFirst:  "producers have written to the target, so save their records with migrate back; then delete the target, and copy again",
	migrate.CopyElsewhere:  "there is no safe way back to the old topic, so migrate the new one into a third",
	migrate.OtherTarget:    "give the flags of the copy that wrote it, or choose another target",
	migrate.AcceptAnyOrder: "to copy it all the same, give --any-order",
	migrate.RaiseMemory:    "run it again, with a larger --memory",
	migrate.NamePlacement:  "name it with --from",
	migrate.Rehash:         "to copy it all the same, give --rehash",
	migrate.RunVerify:      "run migrate verify, which says how, and what to do",
}

// withRemedy adds the way out to an error that has one.
func withRemedy(err error) error {
	if stop, ok := errors.AsType[migrate.Stop](err); ok {
		return fmt.Errorf("%w; %s", err, remedies[stop.Remedy])
	}
	return err
}
