package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

type eventsCmd struct {
	Follow bool        `short:"f" help:"Wait for more events, also across restarts of the daemon."`
	After  string      `placeholder:"CURSOR" help:"Begin after this event's id, or at \"now\" (default the oldest that is kept)."`
	Type   []string    `placeholder:"TYPE" help:"Only events of this type, like entry.new or feed.*. Repeatable."`
	Feed   []string    `placeholder:"ID" help:"Only events of this feed or view. Repeatable."`
	Folder []string    `placeholder:"NAME" sep:"none" help:"Only events of the feeds in this folder. Repeatable."`
	Key    string      `placeholder:"KEY" help:"A key with the events scope, in place of the admin password."`
	Daemon daemonFlags `embed:""`
}

type eventPage struct {
	Events []json.RawMessage
	Next   string
	More   bool
}

func (c *eventsCmd) Run(ctx context.Context, con console) error {
	c.Daemon.AdminPassword = cmp.Or(c.Key, c.Daemon.AdminPassword)
	if c.Daemon.AdminPassword == "" {
		return errors.New("events: give --key, or the admin password in FEEDWEIR_ADMIN_PASSWORD")
	}
	query := url.Values{"after": {c.After}, "type": c.Type, "feed": c.Feed, "folder": c.Folder, "limit": {"1000"}}
	for lost := false; ; {
		page, err := c.read(ctx, query)
		switch {
		case ctx.Err() != nil && c.Follow:
			return nil
		case err != nil && (!query.Has("wait") || isRefusal(err)):
			return fmt.Errorf("events: %w", err)
		case err != nil:
			if !lost {
				fmt.Fprintf(con.err, "feedweir: %v; trying again\n", err)
			}
			lost = true
			select {
			case <-time.After(time.Second):
			case <-ctx.Done():
			}
			continue
		}
		for _, event := range page.Events {
			if _, err := fmt.Fprintf(con.out, "%s\n", event); err != nil {
				return fmt.Errorf("events: %w", err)
			}
		}
		lost = false
		if !page.More && !c.Follow {
			return nil
		}
		// Only once there is a cursor may a request be repeated without a gap.
		if query.Set("after", page.Next); c.Follow {
			query.Set("wait", "50")
		}
	}
}

func (c *eventsCmd) read(ctx context.Context, query url.Values) (page eventPage, _ error) {
	response, err := c.Daemon.call(ctx, http.MethodGet, "/api/v1/events?"+query.Encode(), nil)
	if err != nil {
		return page, err
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&page); err != nil || page.Next == "" {
		return page, errors.New("the answer is not a whole page of events")
	}
	return page, nil
}

// isRefusal reports whether asking again would be of no use.
func isRefusal(err error) bool {
	answer, ok := errors.AsType[apiError](err)
	return ok && answer.status < http.StatusInternalServerError && answer.status != http.StatusTooManyRequests
}
