package history

import (
	"context"
	"errors"
	"time"

	"feedweir/store/db"
	"feedweir/store/history/diff"
	"feedweir/store/internal/engine"
)

// releases lists the feeds that have entries which are held, or wait for their articles.
const (
	releases      = db.Table[release](engine.Entries)
	releasePrefix = "release/"
)

type release struct {
	FeedID string `cbor:"feed"`
	At     int64  `cbor:"at"` // of the first, in Unix seconds
}

func (s *Stored) scheduleRelease(u *Update, at int64) {
	if at != 0 {
		u.add(releases.Prepare(releasePrefix+s.Feed.ID, release{s.Feed.ID, at}, time.Time{}))
	} else if s.head.Releases {
		u.add(db.Deletion(releases.Name(), releasePrefix+s.Feed.ID), nil)
	}
	s.head.Releases = at != 0
}

// overdue reports whether a time has come, or lies so far ahead that only a wrong clock can have set it.
func overdue(at int64, now time.Time, longest time.Duration) bool {
	return at != 0 && (at <= now.Unix() || at > now.Add(2*longest).Unix())
}

// ReleaseHeld serves as they are the entries that have waited long enough for a poll's copy, or for their articles.
func (h *History) ReleaseHeld(ctx context.Context) (failures error) {
	for due, err := range releases.Walk(ctx, h.db, releasePrefix) {
		if err != nil {
			return err
		}
		// The entries have the say. This only spares reading those that have hours to go.
		if left := due.At - h.db.Now().Unix(); left > int64(2*ArticleWait.Seconds()) && left <= int64(diff.HoldFor.Seconds()) {
			continue
		}
		for _, step := range []func(*Stored) (*Update, error){h.releasePushed, h.releaseWaiting} {
			_, err := db.OrZero(h.change(ctx, due.FeedID, step))
			failures = errors.Join(failures, err)
		}
	}
	return failures
}

func (h *History) releasePushed(s *Stored) (*Update, error) {
	now, steady := h.db.Now(), h.db.Steady()
	var due []Entry
	for e := range s.Scan(func(p *PageInfo) bool { return p.Release != 0 }) {
		// Either clock will do: the steady one stands while we are down, and the other may be set back.
		waited := max(steady.Unix()-e.Stamp, now.Unix()-int64(e.Since))
		if e.State == diff.Held && waited >= int64(diff.HoldFor.Seconds()) {
			due = append(due, e)
		}
	}
	if len(due) == 0 || !s.Feed.HasCopy() {
		return &Update{}, s.err
	}
	c, err := s.newComparison(h.Retention)
	if err != nil {
		return nil, err
	}
	for _, e := range due {
		c.add(e)
	}
	draft := c.draft(diff.Release(&c.Stored, c.Others, now))
	s.awaitArticles(draft, now)
	u := s.Prepare(draft, steady)
	return u, u.failure
}

func (h *History) releaseWaiting(s *Stored) (*Update, error) {
	now := h.db.Now()
	var due []Entry
	for e := range s.Scan(func(p *PageInfo) bool { return p.Release != 0 }) {
		if overdue(e.Article.WaitsUntil, now, ArticleWait) {
			due = append(due, e)
		}
	}
	if len(due) == 0 || !s.Feed.HasCopy() {
		return &Update{}, s.err
	}
	r, err := s.revise(h)
	if err != nil {
		return nil, err
	}
	for _, e := range due {
		if e.lacksID() {
			e.Article = Article{WaitsUntil: e.Article.WaitsUntil, Problem: "its page was not fetched in time"}
		}
		r.serve(e)
	}
	return r.update()
}
