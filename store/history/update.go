package history

import (
	"cmp"
	"errors"
	"time"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/store/history/diff"
)

// An Update is a change to a feed's entries, worked out against one revision of the feed.
type Update struct {
	diff.Result
	revision int64
	edition  *feeds.Edition // nil if nothing is to be stored
	writes   []db.Write
	sources  map[document.Sum]string // of a view's entries
	failure  error

	historyChanged bool // it makes no version, but changes entries that readers get from the history
	purges         bool

	// If requeues is set, the feed's next article is due at fetchAt, under the setting fullText.
	requeues bool
	fetchAt  time.Time
	fullText fullText
}

func (u *Update) add(w db.Write, err error) {
	u.writes = append(u.writes, w)
	u.failure = cmp.Or(u.failure, err)
}

func (u *Update) noteSource(e *Entry) {
	if u.sources == nil {
		u.sources = map[document.Sum]string{}
	}
	u.sources[e.Key] = e.Reference.Source
}

// Commit stores the update, with its events, for a feed that is being changed.
// It fails with ErrOvertaken if the feed's entries have changed since they were read.
func (u *Update) Commit(t *db.Tx, feed *feeds.Feed, journal *feeds.Journal) error {
	if u.edition == nil || u.failure != nil {
		return u.failure
	}
	if feed.Edition.Revision != u.revision {
		return ErrOvertaken
	}
	if err := errors.Join(t.Apply(u.writes...), u.requeue(t, feed)); err != nil {
		return err
	}
	feed.Edition = *u.edition
	if u.historyChanged {
		feed.Edition.NoteHistoryChange(t.Now)
	}
	if u.purges {
		t.Signal(TopicPurges, feed.ID)
	}
	feeds.AddPosts(journal, u.Posts, u.Change.First)
	if !u.Change.Changed {
		return nil
	}
	return changelog.Append(t, feed, u.events()...)
}

func (u *Update) events() (events []changelog.Event) {
	if u.Change.First {
		return nil
	}
	add := func(kind changelog.EventType, keys []document.Sum) {
		for _, key := range keys {
			events = append(events, changelog.Event{Type: kind, Entry: key, Source: u.sources[key]})
		}
	}
	add(changelog.EntryRetracted, u.Retracted)
	add(changelog.EntryUpdated, u.Updated)
	add(changelog.EntryNew, u.New)
	return events
}
