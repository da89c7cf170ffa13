package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/connect"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/report"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/source"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
)

// sourceFlags choose a file or topics to read.
type sourceFlags struct {
	file       string
	options    source.FileOptions
	connection connect.Options
	topics     []string
}

func (f *sourceFlags) forFile(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.file, "file", "", "read this `file`, or - for standard input")
	cmd.Flags().StringVar(&f.options.Format, "format", "", "the file's `format`, if not by its extension: "+strings.Join(source.Formats(), ", "))
	complete(cmd, "format", source.Formats()...)
}

func keyEncodingFlag(cmd *cobra.Command, choices []string, set func(encoding string)) {
	list := strings.Join(choices, ", ")
	cmd.Flags().Var(parsed{"encoding", func(text string) error {
		if !slices.Contains(choices, strings.ToLower(text)) {
			return errors.New("choose from " + list)
		}
		set(strings.ToLower(text))
		return nil
	}}, "key-encoding", "how keys as they are written become bytes: "+list)
	complete(cmd, "key-encoding", choices...)
}

func (f *sourceFlags) forFileOrTopic(cmd *cobra.Command) {
	f.forFile(cmd)
	keyEncodingFlag(cmd, source.KeyEncodings, func(encoding string) { f.options.KeyEncoding = source.KeyEncoding(encoding) })
	connectionFlags(cmd, &f.connection)
	cmd.Flags().StringArrayVarP(&f.topics, "topic", "t", nil, "read this `topic`")
	cmd.Flags().Var(parsed{"time", func(text string) (err error) {
		f.options.Window.Since, err = parseSince(text)
		return err
	}}, "since", "sample the records since 90m, 7d, 2027-01-31 or an RFC 3339 time")
	cmd.Flags().Int64Var(&f.options.Window.Limit, "limit", 0, "sample the last `n` offsets of each partition of a topic")
}

func (f *sourceFlags) given() bool { return f.file != "" || len(f.topics) > 0 }

func (f *sourceFlags) check() error {
	switch {
	case f.file != "" && (len(f.topics) > 0 || f.connection.Brokers != ""):
		return errors.New("give --file, or -b and -t, but not both")
	case f.connection.Brokers != "" && len(f.topics) == 0:
		return errors.New("-b needs a topic: give -t")
	case f.options.Window.Limit < 0 || f.options.Window.Limit > 0 && len(f.topics) == 0:
		return errors.New("--limit takes a positive number, and a topic")
	case f.options.Format != "" && !f.given():
		return errors.New("--format needs --file")
	case !f.options.Window.Since.IsZero() && !f.given():
		return errors.New("--since needs a topic or a file")
	case len(f.topics) > 0 && (f.options.Format != "" || f.options.KeyEncoding != ""):
		return errors.New("--format and --key-encoding are for a file, not a topic")
	}
	return nil
}

// one opens the only source, and uses it.
func (f *sourceFlags) one(cmd *cobra.Command, use func(source.Source) error) error {
	return f.each(cmd, func(s source.Source, openErr error) error {
		if openErr != nil {
			return openErr
		}
		return use(s)
	})
}

// each opens the sources and uses them in turn, until use returns an error. For a
// topic that cannot be opened, use gets the cause and a source with only its name.
func (f *sourceFlags) each(cmd *cobra.Command, use func(s source.Source, openErr error) error) error {
	if err := f.check(); err != nil {
		return err
	}
	switch {
	case f.file != "":
		return withFileFlags(f.useFile(cmd, use))
	case len(f.topics) == 0:
		return use(source.Synthetic(), nil)
	}
	cluster, err := openCluster(cmd, f.connection, 8*time.Second)
	if err != nil {
		return err
	}
	defer cluster.Close()
	for _, name := range f.topics {
		if err := use(f.openTopic(cmd, cluster, name)); err != nil {
			return err
		}
	}
	return nil
}

func (f *sourceFlags) useFile(cmd *cobra.Command, use func(source.Source, error) error) error {
	bar := newProgress(cmd, true)
	f.options.Stdin, f.options.Progress = cmd.InOrStdin(), bar.set
	f.options.Warn = func(text string) { cmd.PrintErrln("keyplace:", report.Plain(text)) }
	file, err := source.File(f.file, f.options)
	if err != nil {
		return err
	}
	return use(clearingAfterRead(file, bar), nil)
}

func (f *sourceFlags) openTopic(cmd *cobra.Command, cluster *topic.Cluster, name string) (source.Source, error) {
	unopened := source.Source{Info: source.Info{Name: name, Topic: true}}
	t, err := cluster.Open(cmd.Context(), name)
	if err != nil {
		return unopened, err
	}
	bar := newProgress(cmd, false)
	s, err := source.Topic(cmd.Context(), t, f.options.Window, bar.set)
	if err != nil {
		return unopened, err
	}
	return clearingAfterRead(s, bar), nil
}

// clearingAfterRead takes the bar away before a result is printed.
func clearingAfterRead(s source.Source, bar *progress) source.Source {
	read := s.Read
	s.Read = func(ctx context.Context, sink source.Sink) error {
		defer bar.clear()
		return read(ctx, sink)
	}
	return s
}

// withFileFlags adds the flags that get past an error in a file.
func withFileFlags(err error) error {
	format, isFormat := errors.AsType[*source.FormatError](err)
	switch {
	case isFormat && format.Likely != "":
		return fmt.Errorf("%w: give --format %s, or --format lines if each line is a key", err, format.Likely)
	case isFormat:
		return fmt.Errorf("%w; if each line is a key, give --format lines", err)
	case errors.Is(err, source.ErrNeedsHex):
		return fmt.Errorf("%w and give --key-encoding hex", err)
	}
	return err
}

func openCluster(cmd *cobra.Command, connection connect.Options, patience time.Duration) (*topic.Cluster, error) {
	client, err := connection.Open(cmd.Context())
	if err != nil {
		return nil, err
	}
	return topic.NewCluster(client, patience)
}
