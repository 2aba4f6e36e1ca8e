package service

import (
	"context"
	"errors"
	"slices"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/web/internal/mask"
)

// maxHeadline bounds a title in characters, as a publisher may put a whole post there.
const maxHeadline = 200

// A censor keeps the secrets of some feeds out of what is shown of their entries.
// It does for a mix of feeds what linkOf does for one.
type censor struct {
	secrets mask.Secrets
	private bool
}

func (s *Service) censorFor(ctx context.Context, feedIDs []string) (*censor, error) {
	c := new(censor)
	for _, id := range slices.Compact(slices.Sorted(slices.Values(feedIDs))) {
		feed, err := s.store.Feeds.Get(ctx, id)
		if err != nil && !errors.Is(err, db.ErrNotFound) && !errors.Is(err, db.ErrDamaged) {
			return c, err
		}
		c.secrets.Add(feed.URL)
		c.private = c.private || feed.Private()
	}
	return c, nil
}

func (c *censor) text(text string) string {
	if c.private || c.secrets.In(text) {
		return mask.Text(text)
	}
	return text
}

// link returns an address that is safe to link to, or "".
func (c *censor) link(address string) string {
	if c.secrets.In(address) || c.text(address) != address {
		return ""
	}
	return webLink(address)
}

// headline is an entry's title or, as microblogs have none, the start of its text.
func (c *censor) headline(item *document.Item) string {
	title := item.Title
	if title == "" {
		title = item.Text()
	}
	return shorten(c.text(title), maxHeadline)
}

// shorten cuts a text to a number of characters, and marks the cut.
func shorten(text string, most int) string {
	for at := range text {
		most--
		if most < 0 {
			return text[:at] + "…"
		}
	}
	return text
}
