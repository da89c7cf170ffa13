package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// outputs are files that appear whole or not at all.
type outputs struct {
	taken []string // paths that must not be overwritten
	files []output
}

type output struct {
	*bufio.Writer
	file *os.File
	path string // to rename it to, or "" for a pipe or device
}

// create returns nil for the path "".
func (o *outputs) create(path string) (*bufio.Writer, error) {
	if path == "" {
		return nil, nil
	}
	if path == "-" {
		return nil, errors.New("the report goes to standard output: give a file's name, not -")
	}
	existing, _ := os.Stat(path)
	for _, other := range o.taken {
		if stat, _ := os.Stat(other); filepath.Clean(other) == filepath.Clean(path) || stat != nil && os.SameFile(stat, existing) {
			return nil, fmt.Errorf("%s is already an input or output of this command", path)
		}
	}
	o.taken = append(o.taken, path)

	name := path
	if stdout, _ := os.Stdout.Stat(); existing != nil && !existing.Mode().IsRegular() {
		path = ""
	} else if os.SameFile(stdout, existing) {
		return nil, fmt.Errorf("%s is already this command's standard output", path)
	} else {
		linked, _ := filepath.EvalSymlinks(path)
		path = cmp.Or(linked, path)
		name = fmt.Sprintf("%s.%d.partial", path, os.Getpid())
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666) // a pipe that is also open for reading never breaks
	if err != nil {
		return nil, fmt.Errorf("writing %s: %w", cmp.Or(path, name), errors.Unwrap(err))
	}
	out := output{bufio.NewWriterSize(file, 64<<10), file, path}
	o.files = append(o.files, out)
	return out.Writer, nil
}

func (o *outputs) keep() error {
	for _, out := range o.files {
		err := cmp.Or(out.Flush(), out.file.Close())
		if err == nil && out.path != "" {
			err = os.Rename(out.file.Name(), out.path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// discard removes what keep has not.
func (o *outputs) discard() {
	for _, out := range o.files {
		_ = out.file.Close()
		if out.path != "" {
			_ = os.Remove(out.file.Name())
		}
	}
}
