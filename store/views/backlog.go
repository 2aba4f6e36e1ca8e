package views

import (
	"cmp"
	"errors"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
)

// A backlog is what the log has told of since a view was last built.
type backlog struct {
	everything bool // any source may have joined or left
	skipped    bool // part of the log went unread
	reread     bool // the build must read the log itself
	feeds      map[string]*logged
}

// logged is what the log says of one feed.
type logged struct {
	from, through feeds.Version // the first and the last that it tells of
	events        map[document.Sum]changelog.EventType
	// silent says that some record has no events, as when the feed joins a folder.
	silent bool
}

func (b *backlog) note(record *changelog.Record) {
	log := cmp.Or(b.feeds[record.FeedID], &logged{from: record.Version, events: map[document.Sum]changelog.EventType{}})
	b.feeds[record.FeedID] = log
	log.from = min(log.from, record.Version)
	log.through = max(log.through, record.Version)
	log.silent = log.silent || len(record.Events) == 0
	for _, event := range record.Events {
		if log.events[event.Entry] != changelog.EntryNew {
			log.events[event.Entry] = event.Type
		}
	}
}

// readLog returns the backlog as of the build's own snapshot. A build that looks at all
// entries needs that, or it would take in news before the follower knows it for news.
func (b *build) readLog(known *backlog) (*backlog, error) {
	saved, err := db.OrZero(cursors.Get(b.reader, cursorKey))
	b.logEnd = later(saved, b.view.After)
	if err != nil || known.skipped || b.logEnd == (changelog.Cursor{}) {
		return known, err
	}
	todo := &backlog{everything: known.everything, feeds: map[string]*logged{}}
	for more := true; more; {
		page, err := changelog.Read(b.reader, b.logEnd, logPage)
		if errors.Is(err, changelog.ErrCursorExpired) || errors.Is(err, changelog.ErrCursorAhead) {
			b.logEnd, err = changelog.End(b.reader)
			return known, err
		} else if err != nil {
			return nil, err
		}
		for i, record := range page.Records {
			if _, member := b.state.Members[record.FeedID]; member || known.feeds[record.FeedID] != nil {
				todo.note(&page.Records[i])
			}
		}
		b.logEnd = page.Next
		more = page.More
	}
	return todo, nil
}

func later(a, b changelog.Cursor) changelog.Cursor {
	if a.Compare(b) < 0 {
		return b
	}
	return a
}
