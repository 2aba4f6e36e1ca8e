package service

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"feedweir/store"
	"feedweir/store/db"
	"feedweir/store/duration"
	"feedweir/store/events"
	"feedweir/store/events/changelog"
	"feedweir/web/internal/words"
)

const (
	defaultEvents = 100
	maxEvents     = 1000
	// MaxWait is under the minute after which nginx gives up on a reply.
	MaxWait = 55 * time.Second
	// maxNamed bounds the feeds, and the folders, of one filter.
	maxNamed = 1000
)

// An EventRequest chooses events from the log.
type EventRequest struct {
	After   string   `form:"after" doc:"A cursor, or now. Without one, the log is read from its start."`
	Limit   *int     `form:"limit" minimum:"1" default:"100" doc:"A page has 1,000 events at most."`
	Types   []string `form:"type" doc:"Types of event, or entry.* or feed.*."`
	Feeds   []string `form:"feed" doc:"Ids of feeds or views."`
	Folders []string `form:"folder" doc:"Folders, like News / Local."`
	Wait    string   `form:"wait" doc:"How long to wait for an event, up to 55s."`
	// Resumed is the last id that a stream's client was sent. It outranks After.
	Resumed string `form:"-"`
}

// An EventQuery is an EventRequest that has been checked.
type EventQuery struct {
	events.Query
	Wait time.Duration
}

// Query checks a request. The key is what Admit returned.
func (s *EventService) Query(ctx context.Context, request EventRequest, keyID string) (q EventQuery, err error) {
	q.Limit = defaultEvents
	if request.Limit != nil {
		q.Limit = min(*request.Limit, maxEvents)
	}
	if q.Limit < 1 {
		return q, Invalid("limit must be a whole number from 1 on; a page has %d events at most", maxEvents)
	}
	q.Wait, err = parseWait(request.Wait)
	if err != nil {
		return q, err
	}
	q.Filter, err = parseEventFilter(request.Types, request.Feeds, request.Folders)
	if err != nil {
		return q, err
	}
	q.Key = keyID
	q.Unrestricted = keyID == ""
	if request.Resumed != "" {
		// A stream that resumes is not broken by the removal of one of its feeds.
		q.After, err = s.parseCursor(ctx, "Last-Event-ID", request.Resumed)
		return q, err
	}
	if keyID == "" { // a key must not learn which feeds exist
		if err := s.checkFeeds(ctx, q.Feeds); err != nil {
			return q, err
		}
	}
	q.After, err = s.parseCursor(ctx, "after", request.After)
	return q, err
}

func (s *EventService) parseCursor(ctx context.Context, name, text string) (changelog.Cursor, error) {
	switch text {
	case "":
		return changelog.Cursor{}, nil
	case "now":
		return s.store.Events.LogEnd(ctx)
	}
	cursor, err := changelog.ParseCursor(text)
	if err != nil {
		return cursor, Invalid("%s is %v", name, err)
	}
	return cursor, nil
}

func parseWait(text string) (time.Duration, error) {
	wait, err := duration.ParseOrSeconds(cmp.Or(strings.TrimSpace(text), "0"))
	if err != nil {
		return 0, Invalid("wait must be a number of seconds, or a length of time like 30s")
	}
	return min(wait, MaxWait), nil
}

// parseEventFilter takes lists in which types and feeds may also be parted by commas.
func parseEventFilter[Text ~string](types, feedIDs []string, folders []Text) (filter events.Filter, err error) {
	for _, name := range SplitList(types) {
		matches := slices.DeleteFunc(store.EventTypes(), func(kind changelog.EventType) bool {
			family, _, _ := strings.Cut(string(kind), ".")
			return name != string(kind) && name != family+".*"
		})
		if len(matches) == 0 {
			return filter, AtField("types", Invalid("%.40q is not a type of event; the types are %s, entry.* and feed.*", name, joined(store.EventTypes())))
		}
		filter.Types = append(filter.Types, matches...)
	}
	filter.Types = slices.DeleteFunc(store.EventTypes(), func(kind changelog.EventType) bool { return !slices.Contains(filter.Types, kind) })
	filter.Feeds = slices.Compact(slices.Sorted(slices.Values(SplitList(feedIDs))))
	switch {
	case len(filter.Feeds) == 0 && len(feedIDs) > 0: // an unset variable must not widen the filter to all feeds
		return filter, AtField("feeds", Invalid("a feed's id is blank"))
	case len(filter.Feeds) > maxNamed || len(folders) > maxNamed:
		return filter, AtField("feeds", Invalid("a filter may name %d feeds and as many folders; for more, use a folder or a view", maxNamed))
	}
	filter.Folders, err = parseFolderTexts(folders)
	return filter, err
}

func (s *EventService) checkFeeds(ctx context.Context, ids []string) error {
	for _, id := range ids {
		if _, err := s.store.Feeds.Named(ctx, words.Shorten(tidyName(id), 64)); errors.Is(err, db.ErrNotFound) {
			return AtField("feeds", Invalid("no feed or view has the id %.40q", id))
		} else if err != nil {
			return err
		}
	}
	return nil
}

// SplitList returns the names in texts that part them by commas or spaces.
func SplitList(lists []string) []string {
	return strings.Fields(strings.ReplaceAll(strings.Join(lists, ","), ",", " "))
}

func joined[Name ~string](names []Name) string {
	var list strings.Builder
	for _, name := range names {
		list.WriteString(", " + string(name))
	}
	return strings.TrimPrefix(list.String(), ", ")
}
