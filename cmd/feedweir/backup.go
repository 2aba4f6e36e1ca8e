package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize/english"
	"golang.org/x/term"

	"feedweir/store"
)

type backupCmd struct {
	File  string     `arg:"" help:"Where to write the backup, or - for standard output."`
	Store storeFlags `embed:""`
}

func (c *backupCmd) Run(ctx context.Context, con console) error {
	var summary store.BackupSummary
	save := func(w io.Writer) error {
		backup, err := c.source(ctx)
		if err != nil {
			return err
		}
		summary, err = store.CheckBackup(io.TeeReader(backup, w))
		if err == nil && summary.Records == 0 {
			err = errors.New("the store is empty; check --data or --database")
		}
		return errors.Join(err, backup.Close())
	}
	var err error
	if c.File != "-" {
		err = replaceFile(c.File, save)
	} else if out, ok := con.out.(*os.File); ok && term.IsTerminal(int(out.Fd())) {
		err = errors.New("it is not text; name a file, or redirect the output")
	} else {
		err = save(con.out)
	}
	if err != nil {
		return fmt.Errorf("no backup was made: %w", err)
	}
	fmt.Fprintln(con.err, "backed up", describeBackup(summary))
	return nil
}

func (c *backupCmd) source(ctx context.Context) (io.ReadCloser, error) {
	if _, err := os.Stat(c.Store.Data); c.Store.Database == "" && err != nil {
		return nil, err
	}
	s, err := c.Store.open(ctx, store.Options{})
	if err != nil {
		return nil, err
	}
	return streamBackup(ctx, s), nil
}

// A backupStream is a backup being made, of a store that it closes in the end.
type backupStream struct {
	*io.PipeReader
	closed chan error
}

func streamBackup(ctx context.Context, s *store.Store) backupStream {
	r, w := io.Pipe()
	stream := backupStream{r, make(chan error)}
	go func() {
		w.CloseWithError(s.Backup(ctx, w))
		stream.closed <- s.Close()
	}()
	return stream
}

func (b backupStream) Close() error {
	b.PipeReader.Close()
	return <-b.closed
}

func describeBackup(summary store.BackupSummary) string {
	return english.Plural(summary.Feeds, "feed", "") + " in " + english.Plural(summary.Records, "record", "")
}

// replaceFile leaves either the file as it was, or all that write wrote, for its owner's eyes only.
func replaceFile(name string, write func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(name); err == nil {
		name = target
	}
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file; to write to a pipe or a device, use - and redirect the output", name)
	}
	dir := filepath.Dir(name)
	partial, err := os.CreateTemp(dir, filepath.Base(name)+".*.partial")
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
