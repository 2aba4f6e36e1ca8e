package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// A file that is being written is named NAME.feedweir-NUMBER.partial.
const (
	partialMark   = ".feedweir-"
	partialSuffix = ".partial"
)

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
	partial, err := os.CreateTemp(dir, filepath.Base(name)+partialMark+"*"+partialSuffix)
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	if err = write(partial); err == nil {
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
		if !strings.HasSuffix(entry.Name(), partialSuffix) {
			continue
		}
		info, err := entry.Info()
		abandoned := err == nil && strings.Contains(entry.Name(), partialMark) && time.Since(info.ModTime()) > time.Hour
		if abandoned || strings.HasPrefix(entry.Name(), name+".") {
			os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
