package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

type exportCmd struct {
	Original    bool        `help:"Give the publishers' own addresses, not feedweir's."`
	Credentials bool        `help:"With --original, write private feeds' user names and passwords into their addresses."`
	Daemon      daemonFlags `embed:""`
}

// Validate is called by kong, once the flags are parsed.
func (c *exportCmd) Validate() error {
	if c.Credentials && !c.Original {
		return errors.New("--credentials needs --original")
	}
	return nil
}

func (c *exportCmd) Run(ctx context.Context, con console) error {
	response, err := c.Daemon.call(ctx, http.MethodGet, fmt.Sprintf("/api/v1/opml?original=%t&credentials=%t", c.Original, c.Credentials), nil)
	if err != nil {
		return fmt.Errorf("export: %w", err)
	}
	defer response.Body.Close()
	if !strings.Contains(response.Header.Get("Content-Type"), "opml") {
		return errors.New("export: the answer is not OPML: check --listen or --url")
	}
	if _, err := io.Copy(con.out, response.Body); err != nil {
		return fmt.Errorf("the export is not whole: %w", err)
	}
	for _, notice := range response.Header.Values("Feedweir-Notice") {
		fmt.Fprintln(con.err, notice)
	}
	return nil
}
