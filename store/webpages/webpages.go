// Package webpages keeps fetched web pages for a while, so that all feeds and nodes fetch each once.
package webpages

import (
	"context"
	"errors"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/internal/engine"
	"feedweir/store/work"
)

// Each record is due when it expires.
const (
	pages  = db.Table[record](engine.Articles)
	pauses = db.Table[time.Time](engine.Articles) // by host
)

const (
	// FetchTime is how long one fetch may take, and so how long others wait for it.
	FetchTime = time.Minute
	// A page is kept for a day, which is also the most that RFC 9309 allows for robots.txt.
	keptPage = 24 * time.Hour
	// A failure is kept just long enough for the other feeds that list the page.
	keptFailure  = time.Minute
	longestPause = 6 * time.Hour
	recheck      = 200 * time.Millisecond
)

// A Page is what a request brought.
type Page struct {
	URL         string `cbor:"url,omitempty"` // after redirects
	ContentType string `cbor:"type,omitempty"`
	Body        []byte `cbor:"body,omitempty"`
	// Problem says why there is no body, and Final that asking again would give the same.
	Problem string `cbor:"problem,omitempty"`
	Final   bool   `cbor:"final,omitempty"`
}

type record struct {
	Page  *Page     `cbor:"page,omitempty"` // nil while it is being fetched
	Since time.Time `cbor:"since"`
	Until time.Time `cbor:"until"`
}

func (r *record) holds(now, notBefore time.Time) bool {
	if r.Page != nil && r.Since.Before(notBefore) {
		return false
	}
	return now.Before(r.Until) && now.After(r.Since.Add(-FetchTime))
}

// A Cache has the operations on pages.
type Cache struct{ db *db.DB }

// New returns the pages of a database.
func New(d *db.DB) *Cache { return &Cache{d} }

// Get returns the page with a name, as it was at notBefore or later.
// If there is none it calls fetch, unless another is doing so.
func (c *Cache) Get(ctx context.Context, name string, notBefore time.Time, fetch func() Page) (Page, error) {
	key := "page/" + feeds.Digest(name)
	for {
		found, err := db.OrZero(pages.Load(ctx, c.db, key))
		claimed := false
		if err == nil && !found.holds(c.db.Now(), notBefore) {
			claimed, err = db.Commit(ctx, c.db, func(t *db.Tx) (bool, error) { return claim(t, key, notBefore) })
			found.Page = nil
		}
		switch {
		case err != nil:
			return Page{}, err
		case found.Page != nil:
			return *found.Page, nil
		case claimed:
			page := fetch()
			if page.Problem != "" && ctx.Err() != nil {
				// The caller gave up, which says nothing about the page.
				return Page{}, errors.Join(ctx.Err(), c.remove(context.WithoutCancel(ctx), key))
			}
			return page, c.put(context.WithoutCancel(ctx), key, &page)
		case !work.Sleep(ctx, recheck):
			return Page{}, ctx.Err()
		}
	}
}

func claim(t *db.Tx, key string, notBefore time.Time) (claimed bool, _ error) {
	found, err := db.OrZero(pages.Lock(t, key))
	if err != nil || found.holds(t.Now, notBefore) {
		return false, err
	}
	until := t.Now.Add(FetchTime)
	return true, pages.PutDue(t, key, record{Since: t.Now, Until: until}, until)
}

func (c *Cache) put(ctx context.Context, key string, page *Page) error {
	life := keptPage
	if page.Problem != "" && !page.Final {
		life = keptFailure
	}
	return c.db.Update(ctx, func(t *db.Tx) error {
		until := t.Now.Add(life)
		return pages.PutDue(t, key, record{page, t.Now, until}, until)
	})
}

func (c *Cache) remove(ctx context.Context, key string) error {
	return c.db.Update(ctx, func(t *db.Tx) error { return pages.Delete(t, key) })
}

// Expire has a page that proved to be of no use kept only as long as a failure.
func (c *Cache) Expire(ctx context.Context, name string) error {
	key := "page/" + feeds.Digest(name)
	return c.db.Update(ctx, func(t *db.Tx) error {
		found, err := db.OrZero(pages.Lock(t, key))
		if err != nil || found.Page == nil {
			return err
		}
		found.Until = found.Since.Add(keptFailure)
		return pages.PutDue(t, key, found, found.Until)
	})
}

// Pause stops the fetching of a host's pages for a time. Its feeds are still polled.
func (c *Cache) Pause(ctx context.Context, host string, length time.Duration) error {
	return c.db.Update(ctx, func(t *db.Tx) error {
		until := t.Now.Add(min(length, longestPause))
		return pauses.PutDue(t, "pause/"+host, until, until)
	})
}

// Paused reports whether a host has asked us to leave its pages alone for now.
func (c *Cache) Paused(ctx context.Context, host string) (bool, error) {
	until, err := db.OrZero(pauses.Load(ctx, c.db, "pause/"+host))
	left := until.Sub(c.db.Now())
	return left > 0 && left <= longestPause, err
}
