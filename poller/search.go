package poller

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"time"

	"feedweir/poller/upstream"
	"feedweir/store/document"
	"feedweir/store/feeds"
)

const (
	// searchAfter failures in a row take about 32 hours at the default intervals.
	searchAfter = 8
	maxPageSize = 4 << 20
	maxOffers   = 5

	// namesFeed comes before an address in a failure's message.
	namesFeed = "; the page names a feed at "
)

var (
	pageStart = regexp.MustCompile(`(?i)<(?:!doctype html|html|head|link\s+rel|meta\s)|(<(?:rss|feed|rdf:RDF)[\s>]|^\W*\{)`)
	// A short word, as in ?feed=rss2, is no token.
	longValue = regexp.MustCompile(`([?&][^=&]*=)[^&]{9,}`)
)

func withoutSecrets(url string) string { return longValue.ReplaceAllString(url, "$1…") }

// namedFeeds returns the feeds that a reply names, if it is a web page.
func (p *Poller) namedFeeds(ctx context.Context, feed *feeds.Feed, reply *upstream.Reply) []string {
	if start := pageStart.FindSubmatch(reply.Body.Head(1 << 10)); start == nil || start[1] != nil {
		return nil
	}
	return p.offers(ctx, feed, feedsNamedBy(reply, reply.Body.Head(maxPageSize/16)))
}

// offers returns the candidates that a feed could move to.
func (p *Poller) offers(ctx context.Context, feed *feeds.Feed, candidates []document.Candidate) (urls []string) {
	for _, candidate := range candidates {
		address, err := feeds.ParseAddress(candidate.URL)
		if err != nil || address.URL == feed.URL || slices.Contains(urls, address.URL) || len(urls) == maxOffers {
			continue
		}
		if loop, _ := p.ours(ctx, address.URL); !loop {
			urls = append(urls, address.URL)
		}
	}
	return urls
}

// noteLeads keeps what a failed poll shows of where the feed may be, and marks
// the start of a search. The mark comes first, so that no crash repeats one.
func (a *attempt) noteLeads(feed *feeds.Feed, now time.Time) {
	poll := &feed.Poll
	switch {
	case a.stuck:
		feed.ForgetHubs() // they are our own
		feed.Search.Found = feed.Former[max(0, len(feed.Former)-1):]
	case len(a.named) > 0:
		feed.Search.Found = a.named
	case poll.Failures >= searchAfter && feed.Search.At.IsZero() && len(feed.Search.Found) == 0 &&
		poll.Failure.Cause != feeds.CauseRateLimited && siteOf(feed) != "":
		feed.Search.At = now
	}
}

func siteOf(feed *feeds.Feed) string { return cmp.Or(feed.Settings.SiteURL, feed.Edition.SiteURL) }

// search looks at a feed's site for its new place. It only offers what it finds:
// a domain that changed hands names feeds too.
func (p *Poller) search(ctx context.Context, feed *feeds.Feed) {
	candidates, err := p.Discover(ctx, siteOf(feed), feed.Effective().Request.Anonymous())
	found := p.offers(ctx, feed, candidates)
	if err == nil && len(found) > 0 {
		p.log.Info("the site of a failing feed names another address; see the feed's page", "feed", feeds.LogID(feed.ID), "host", feed.Host())
		err = p.store.Feeds.NoteFound(ctx, feed.ID, feeds.Search{At: feed.Search.At, Found: found})
	}
	if err != nil {
		p.log.Debug("could not search a failing feed's site", "feed", feeds.LogID(feed.ID), "error", err)
	}
}
