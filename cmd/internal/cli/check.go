package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"feedweir/store/backup"
)

type checkCmd struct {
	File   string       `arg:"" optional:"" help:"A backup, or - for standard input. Without it, the store is checked."`
	Source backupSource `embed:""`
}

// Run checks a store by reading a backup of it, which works whether or not the daemon runs.
func (c *checkCmd) Run(ctx context.Context, con console) (err error) {
	archive, name := io.NopCloser(os.Stdin), "the backup"
	switch c.File {
	case "":
		archive, name, err = c.Source.open(ctx)
	case "-":
	default:
		archive, err = os.Open(c.File)
	}
	if err != nil {
		return err
	}
	summary, err := backup.Check(archive)
	if err := errors.Join(err, archive.Close()); err != nil {
		return err
	}
	if summary.Damaged > 0 {
		return fmt.Errorf("%s is not whole: %s", name, describeBackup(summary))
	}
	fmt.Fprintf(con.out, "%s is whole: %s\n", name, describeBackup(summary))
	return nil
}
