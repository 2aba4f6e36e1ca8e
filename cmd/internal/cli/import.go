package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"
)

type importCmd struct {
	File   string      `arg:"" help:"An OPML file or a list of URLs, or - for standard input."`
	Daemon daemonFlags `embed:""`
}

// importProgress is the part of the API's import that the command shows.
type importProgress struct {
	ID                    string
	Finished              time.Time
	Added, Known, Skipped int
	Skips                 []struct {
		Line        int
		Name, Cause string
	}
}

func (c *importCmd) Run(ctx context.Context, con console) error {
	list := os.Stdin
	if c.File != "-" {
		var err error
		list, err = os.Open(c.File)
		if err != nil {
			return err
		}
		defer list.Close()
		if info, err := list.Stat(); err == nil && info.IsDir() {
			return fmt.Errorf("%s is a folder, not a list of feeds", c.File)
		}
	}
	progress, err := c.ask(ctx, http.MethodPost, "/api/v1/opml", list)
	if err != nil {
		return fmt.Errorf("import %s: %w", c.File, err)
	}
	for progress.Finished.IsZero() {
		time.Sleep(250 * time.Millisecond)
		progress, err = c.ask(ctx, http.MethodGet, "/api/v1/imports/"+progress.ID, nil)
		if err != nil {
			return fmt.Errorf("the daemon has the list and will finish it, but its progress is unknown: %w", err)
		}
	}
	for _, skip := range progress.Skips {
		if skip.Name != "" {
			skip.Cause = fmt.Sprintf("%q: %s", skip.Name, skip.Cause)
		}
		fmt.Fprintf(con.out, "skipped line %d: %s\n", skip.Line, skip.Cause)
	}
	_, err = fmt.Fprintf(con.out, "%d added, %d already known, %d skipped\n", progress.Added, progress.Known, progress.Skipped)
	return err
}

func (c *importCmd) ask(ctx context.Context, method, path string, body io.Reader) (progress importProgress, _ error) {
	response, err := c.Daemon.call(ctx, method, path, body)
	if err != nil {
		return progress, err
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&progress); err != nil {
		return progress, fmt.Errorf("read the daemon's answer: %w", err)
	}
	return progress, nil
}
