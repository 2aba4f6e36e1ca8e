package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"feedweir/store"
	"feedweir/store/db"
	"feedweir/store/events"
	"feedweir/store/events/changelog"
)

const (
	defaultEvents, maxEvents = 100, 1000
	// maxWait is under the minute after which nginx gives up on a reply.
	maxWait = 55 * time.Second
	// maxNamed bounds the feeds, and the folders, of one filter.
	maxNamed = 1000
)

type eventQuery struct {
	events.Query
	wait time.Duration
}

func (s *Server) readEventQuery(r *http.Request, streaming bool) (q eventQuery, err error) {
	query := r.URL.Query()
	for name := range query {
		if known := []string{"after", "limit", "type", "feed", "folder", "wait", "key"}; !slices.Contains(known, name) {
			return q, invalid("%.40q is not a parameter; they are %s", name, strings.Join(known, ", "))
		}
	}
	if q.Limit, err = strconv.Atoi(cmp.Or(query.Get("limit"), strconv.Itoa(defaultEvents))); err != nil || q.Limit < 1 {
		return q, invalid("limit must be a whole number from 1 on; a page has %d events at most", maxEvents)
	}
	q.Limit = min(q.Limit, maxEvents)
	if q.wait, err = parseWait(query.Get("wait")); err != nil {
		return q, err
	}
	if q.Filter, err = parseEventFilter(query["type"], query["feed"], query["folder"]); err != nil {
		return q, err
	}
	name, after := "after", query.Get("after")
	if resumed := r.Header.Get("Last-Event-ID"); streaming && resumed != "" {
		name, after = "Last-Event-ID", resumed
	} else if err := s.checkFeeds(r.Context(), q.Feeds); err != nil {
		return q, err // a stream that resumes is not broken by the removal of one of its feeds
	}
	q.After, err = s.parseCursor(r.Context(), name, after)
	return q, err
}

func (s *Server) parseCursor(ctx context.Context, name, text string) (changelog.Cursor, error) {
	switch text {
	case "":
		return changelog.Cursor{}, nil
	case "now":
		return s.store.Events.LogEnd(ctx)
	}
	cursor, err := changelog.ParseCursor(text)
	if err != nil {
		return cursor, invalid("%s is %v", name, err)
	}
	return cursor, nil
}

func parseWait(text string) (time.Duration, error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	var wait interval
	if wait.UnmarshalText([]byte(text)) != nil {
		return 0, invalid("wait must be a number of seconds, or a length of time like 30s")
	}
	return min(time.Duration(wait), maxWait), nil
}

// parseEventFilter takes lists in which types and feeds may also be parted by commas.
func parseEventFilter(types, feeds, folders []string) (filter events.Filter, _ error) {
	for _, name := range listed(types) {
		matches := slices.DeleteFunc(store.EventTypes(), func(kind changelog.EventType) bool {
			family, _, _ := strings.Cut(string(kind), ".")
			return name != string(kind) && name != family+".*"
		})
		if len(matches) == 0 {
			return filter, atField("types", invalid("%.40q is not a type of event; the types are %s, entry.* and feed.*", name, joined(store.EventTypes())))
		}
		filter.Types = append(filter.Types, matches...)
	}
	filter.Types = slices.DeleteFunc(store.EventTypes(), func(kind changelog.EventType) bool { return !slices.Contains(filter.Types, kind) })
	filter.Feeds = slices.Compact(slices.Sorted(slices.Values(listed(feeds))))
	for _, name := range folders {
		folder := strings.Split(name, folderJoint)
		for i := range folder {
			folder[i] = tidyName(folder[i])
		}
		if slices.Contains(folder, "") {
			return filter, atField("folders", invalid("a folder needs a name, like News or News / Local"))
		}
		filter.Folders = append(filter.Folders, folder)
	}
	if len(filter.Feeds) > maxNamed || len(filter.Folders) > maxNamed {
		return filter, atField("feeds", invalid("a filter may name %d feeds and as many folders; for more, use a folder or a view", maxNamed))
	}
	return filter, nil
}

func (s *Server) checkFeeds(ctx context.Context, ids []string) error {
	for _, id := range ids {
		if _, err := s.store.Feeds.Get(ctx, fmt.Sprintf("%.64s", id)); errors.Is(err, db.ErrNotFound) {
			return atField("feeds", invalid("no feed or view has the id %.40q", id))
		} else if err != nil {
			return err
		}
	}
	return nil
}

func listed(lists []string) []string {
	return strings.Fields(strings.ReplaceAll(strings.Join(lists, ","), ",", " "))
}

func joined[Name ~string](names []Name) string {
	var list strings.Builder
	for _, name := range names {
		list.WriteString(", " + string(name))
	}
	return strings.TrimPrefix(list.String(), ", ")
}
