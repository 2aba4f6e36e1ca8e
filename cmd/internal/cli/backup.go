package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	"github.com/dustin/go-humanize/english"
	"golang.org/x/term"

	"feedweir/store"
	"feedweir/store/backup"
	"feedweir/store/badgerdb"
)

type backupCmd struct {
	File   string       `arg:"" help:"Where to write the backup, or - for standard output."`
	Source backupSource `embed:""`
}

// A backupSource is a store, or the daemon that has it open.
type backupSource struct {
	Store  storeFlags  `embed:""`
	Daemon daemonFlags `embed:""`
}

func (c *backupCmd) Run(ctx context.Context, con console) error {
	var summary backup.Summary
	var from string
	save := func(w io.Writer) (err error) {
		var archive io.ReadCloser
		archive, from, err = c.Source.open(ctx)
		if err != nil {
			return err
		}
		summary, err = backup.Check(io.TeeReader(archive, w))
		if err == nil && summary.Records == 0 {
			err = errors.New("the store is empty; check --data or --database")
		}
		return errors.Join(err, archive.Close())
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
	fmt.Fprintln(con.err, "backed up", describeBackup(summary), "from", from)
	return nil
}

// open reads the store itself where it can, and otherwise asks the daemon.
func (c *backupSource) open(ctx context.Context) (_ io.ReadCloser, name string, err error) {
	if c.Daemon.URL != "" {
		return c.askDaemon(ctx)
	}
	var s *store.Store
	name = "the database"
	if c.Store.Database == "" {
		name = "the folder " + c.Store.Data
		_, err = os.Stat(c.Store.Data) // opening would make it
	}
	if err == nil {
		s, err = c.Store.open(ctx, store.Options{})
	}
	switch {
	case err == nil:
		return streamBackup(ctx, s), name, nil
	case errors.Is(err, badgerdb.ErrInUse):
		return c.askDaemon(ctx)
	case c.Store.Database != "" || c.Daemon.AdminPassword == "":
		return nil, name, err
	}
	// The daemon's folder may be elsewhere, or closed to this user.
	backup, name, daemonErr := c.askDaemon(ctx)
	if daemonErr != nil {
		return nil, name, fmt.Errorf("%w; and %w", err, daemonErr)
	}
	return backup, name, nil
}

func (c *backupSource) askDaemon(ctx context.Context) (_ io.ReadCloser, name string, _ error) {
	name = "the daemon at " + cmp.Or(string(c.Daemon.URL), string(c.Daemon.Listen))
	response, err := c.Daemon.call(ctx, http.MethodGet, "/api/v1/backup", nil)
	if err != nil {
		return nil, name, fmt.Errorf("asking the daemon failed: %w", err)
	}
	return response.Body, name, nil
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

func describeBackup(summary backup.Summary) string {
	text := english.Plural(summary.Feeds, "feed", "") + " in " + english.Plural(summary.Records, "record", "")
	if summary.Damaged > 0 {
		text += fmt.Sprintf(" (%d damaged)", summary.Damaged)
	}
	return text
}
