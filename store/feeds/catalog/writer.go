package catalog

import (
	"cmp"
	"errors"
	"reflect"
	"slices"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/polling/hosts"
)

// An Observer keeps something in step with feeds, in the transaction that
// writes one. Before is nil for a new feed, and after for a removed one.
type Observer func(t *db.Tx, before, after *feeds.Feed) error

// A Writer writes feeds inside its caller's transaction.
type Writer struct {
	maxFeeds  int // zero for no limit
	observers []Observer
}

// NewWriter returns a writer that keeps the addresses, the hosts' settings and queues,
// the count, readers' caches and merged feeds in step.
func NewWriter(maxFeeds int) *Writer {
	w := &Writer{maxFeeds: maxFeeds}
	w.observers = []Observer{exceptViews(inherit), exceptViews(readdress), exceptViews(w.keepKeysPublic), hosts.Requeue, exceptViews(recount), signalReaders, w.keepMerged}
	return w
}

func exceptViews(observer Observer) Observer {
	return func(t *db.Tx, before, after *feeds.Feed) error {
		if cmp.Or(after, before).IsView() {
			return nil
		}
		return observer(t, before, after)
	}
}

// Observe adds an observer. It is for while the store is being opened.
func (w *Writer) Observe(observer Observer) { w.observers = append(w.observers, observer) }

// Lock locks a feed's host and then the feed.
func Lock(t *db.Tx, id string) (feeds.Feed, error) {
	if feeds.IsView(id) {
		return feedTable.Lock(t, id)
	}
	feed, err := feedTable.Get(t, id)
	if err == nil {
		_, err = hosts.Lock(t, feed.Host())
	}
	if err != nil {
		return feeds.Feed{}, err
	} else if t.LockedAhead(feedTable.Name(), id) {
		return feed, nil
	}
	return feedTable.Lock(t, id)
}

// LockAtHost is Lock for a caller that has locked the feed's host.
func LockAtHost(t *db.Tx, id string) (feeds.Feed, error) { return feedTable.Lock(t, id) }

// LockAhead makes it cheap to lock some feeds, for a caller that has locked their hosts.
func LockAhead(t *db.Tx, ids []string) error { return t.LockAhead(feedTable.Name(), ids) }

// LockAheadWithJournals is LockAhead for ChangeWithJournal.
func LockAheadWithJournals(t *db.Tx, ids []string) error {
	return errors.Join(LockAhead(t, ids), t.LockAhead(journals.Name(), ids))
}

// LockAheadWithHosts takes in order the locks that changing some feeds needs.
// Taken feed by feed, they would often find a host busy, and start the transaction over.
func LockAheadWithHosts(t *db.Tx, ids []string) error {
	var names []string
	for _, id := range ids {
		if feed, err := feedTable.Get(t, id); err == nil && !feed.IsView() {
			names = append(names, feed.Host())
		} else if err != nil && !db.Missing(err) {
			return err
		}
	}
	return errors.Join(hosts.LockAhead(t, names), LockAheadWithJournals(t, ids))
}

// Change locks a feed, changes it and saves it.
func (w *Writer) Change(t *db.Tx, id string, change func(*feeds.Feed) error) (feeds.Feed, error) {
	before, after, err := draft(t, id, change)
	if err != nil {
		return feeds.Feed{}, err
	}
	err = w.Save(t, &before, &after)
	return after, err
}

// draft is Change up to the saving.
func draft(t *db.Tx, id string, change func(*feeds.Feed) error) (before, after feeds.Feed, err error) {
	before, err = Lock(t, id)
	if err != nil {
		return before, after, err
	}
	after = before
	after.Settings.Request.Headers = slices.Clone(before.Settings.Request.Headers)
	if err := change(&after); err != nil {
		return before, after, err
	}
	settlePrivacy(&before, &after)
	after.Settings.Folders = cleanFolders(before.Settings.Folders, after.Settings.Folders)
	if fetchedOtherwise(&before, &after) {
		// A poll under way asked in the old way, so its result must not be stored.
		after.Poll.Claims++
		after.Poll.ETag = ""
		after.Poll.LastModified = ""
	}
	return before, after, nil
}

// settlePrivacy keeps a feed private while it has credentials, and afterwards until the operator turns that off.
func settlePrivacy(before, after *feeds.Feed) {
	was, request := &before.Settings.Request, &after.Settings.Request
	request.PlainHeaders = len(request.Headers) > 0 && (was.PlainHeaders || len(was.Headers) == 0)
	request.Retired = ""
	turnedOff := before.Settings.Private && !after.Settings.Private
	fetched := after.Edition.Version > 0 || after.IsMerged()
	if was.Private() && !request.Private() && fetched && !turnedOff {
		request.Retired = after.ID
	}
	after.Settings.Private = after.Settings.Private || request.Private()
}

// cleanFolders cleans a feed's folders if they were changed.
func cleanFolders(before, after [][]string) [][]string {
	if slices.EqualFunc(before, after, slices.Equal) {
		return after
	}
	return feeds.JoinFolders(nil, after)
}

// fetchedOtherwise reports whether a change of settings may bring another document.
func fetchedOtherwise(before, after *feeds.Feed) bool {
	a, b := before.Effective(), after.Effective()
	return a.Charset != b.Charset || !reflect.DeepEqual(&a.Request, &b.Request)
}

// ChangeWithJournal is Change for a feed and its journal together.
func (w *Writer) ChangeWithJournal(t *db.Tx, id string, change func(*feeds.Feed, *feeds.Journal) error) (feeds.Feed, error) {
	return w.Change(t, id, func(feed *feeds.Feed) error {
		journal, err := db.OrZero(journals.Get(t, id))
		if err == nil {
			err = change(feed, &journal)
		}
		if err != nil {
			return err
		}
		return journals.Put(t, id, journal)
	})
}

// Save writes a locked feed. Before is nil for a new one.
func (w *Writer) Save(t *db.Tx, before, after *feeds.Feed) error {
	if err := w.notify(t, before, after); err != nil {
		return err
	}
	return feedTable.Put(t, after.ID, *after)
}

// Delete removes a feed, with those merged into it, if it is doomed, and otherwise fails with db.ErrNotFound.
func (w *Writer) Delete(t *db.Tx, id string, doomed func(*feeds.Feed) bool) error {
	feed, err := Lock(t, id)
	if errors.Is(err, db.ErrDamaged) {
		feed = unreadable(id)
		err = nil
	}
	if err != nil {
		return err
	}
	if !doomed(&feed) {
		return db.ErrNotFound
	}
	err = errors.Join(w.notify(t, &feed, nil), feedTable.Delete(t, id), journals.Delete(t, id))
	for _, merged := range feed.Merged {
		if err == nil {
			_, err = db.OrZero(merged, w.Delete(t, merged, func(*feeds.Feed) bool { return true }))
		}
	}
	return err
}

// unreadable stands in for a damaged feed, which most likely was counted and had
// a document. Its addresses and its place in a queue are dropped when they are next met.
func unreadable(id string) feeds.Feed { return feeds.Feed{ID: id, Edition: feeds.Edition{Version: 1}} }

func (w *Writer) notify(t *db.Tx, before, after *feeds.Feed) error {
	for _, observer := range w.observers {
		if err := observer(t, before, after); err != nil {
			return err
		}
	}
	return nil
}

func counted(f *feeds.Feed) int {
	if f == nil || f.Stray() || f.IsMerged() {
		return 0
	}
	return 1
}

func recount(t *db.Tx, before, after *feeds.Feed) (err error) {
	if delta := counted(after) - counted(before); delta != 0 {
		_, err = feedCount.Add(t, delta)
	}
	return err
}

func signalReaders(t *db.Tx, before, after *feeds.Feed) error {
	was, is := forReaders(before), forReaders(after)
	if was != is {
		t.Signal(Topic, cmp.Or(after, before).ID)
	}
	if before != nil && after != nil && was.terms != is.terms {
		t.Signal(TopicTerms, after.ID)
	}
	return nil
}

// readersPart is what the answers to a feed's readers depend on.
type readersPart struct {
	history, archive      feeds.Version // the first grows with the window's version too
	hasCopy, failed, idle bool
	terms                 feeds.Terms
}

func forReaders(f *feeds.Feed) readersPart {
	if f == nil {
		return readersPart{history: -1}
	}
	return readersPart{
		f.Edition.HistoryVersion(), f.LastArchivePage(),
		f.HasCopy(), !f.HasCopy() && f.Poll.Failure != nil, f.Poll.Idle,
		f.Terms(),
	}
}
