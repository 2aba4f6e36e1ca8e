package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"time"
)

// A file that is being written is named NAME.feedweir-NUMBER.partial.
const partialPattern = ".feedweir-*.partial"

var partialName = regexp.MustCompile(`^(.*)\.feedweir-\d+\.partial$`)

// replaceFile leaves either the file as it was, or all that write wrote, for its owner's eyes only.
func replaceFile(name string, write func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(name); err == nil {
		name = target
	}
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file; to write to a pipe or a device, use - and redirect the output", name)
	}
	dir := filepath.Dir(name)
	removePartials(dir, filepath.Base(name))
	partial, err := os.CreateTemp(dir, filepath.Base(name)+partialPattern)
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	err = write(partial)
	if err == nil {
		err = partial.Sync()
	}
	if err := errors.Join(err, partial.Close()); err != nil {
		return err
	}
	if err := os.Rename(partial.Name(), name); err != nil {
		return err
	}
	if folder, err := os.Open(dir); err == nil {
		_ = folder.Sync() // not every system can
		folder.Close()
	}
	return nil
}

// removePartials removes what kills have left of a file, and of others that nobody has written to for an hour.
func removePartials(dir, name string) {
	entries, _ := os.ReadDir(dir) // if this fails, so does writing
	for _, entry := range entries {
		match := partialName.FindStringSubmatch(entry.Name())
		if match == nil {
			continue
		}
		info, err := entry.Info()
		if match[1] == name || (err == nil && time.Since(info.ModTime()) > time.Hour) {
			os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
