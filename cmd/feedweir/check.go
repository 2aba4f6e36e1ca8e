package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"feedweir/store"
)

type checkCmd struct {
	File   string       `arg:"" optional:"" help:"A backup, or - for standard input. Without it, the store is checked."`
	Source backupSource `embed:""`
}

// Run checks a store by reading a backup of it, which works whether or not the daemon runs.
func (c *checkCmd) Run(ctx context.Context, con console) (err error) {
	backup, name := io.NopCloser(os.Stdin), "the backup"
	switch c.File {
	case "":
		backup, name, err = c.Source.open(ctx)
	case "-":
	default:
		backup, err = os.Open(c.File)
	}
	if err != nil {
		return err
	}
	summary, err := store.CheckBackup(backup)
	if err := errors.Join(err, backup.Close()); err != nil {
		return err
	}
	if summary.Damaged > 0 {
		return fmt.Errorf("%s is not whole: %s", name, describeBackup(summary))
	}
	fmt.Fprintf(con.out, "%s is whole: %s\n", name, describeBackup(summary))
	return nil
}
