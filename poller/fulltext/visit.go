package fulltext

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/temoto/robotstxt"

	"feedweir/poller/article"
	"feedweir/poller/upstream"
	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/tally"
	"feedweir/store/webpages"
	"feedweir/store/work"
)

const (
	robotName = "feedweir"
	// maxRobots is the least that RFC 9309 has a crawler read.
	maxRobots = 500 << 10
	// fetchTime leaves the store time to take the result before another node tries.
	fetchTime = webpages.FetchTime - 10*time.Second
	// turnRetry is how often a page looks for a gap between its host's polls.
	turnRetry = 250 * time.Millisecond
)

// A visit fetches pages on behalf of one feed.
type visit struct {
	*Fetcher
	feed    *feeds.Feed
	options feeds.Request
}

func newVisit(f *Fetcher, feed *feeds.Feed) visit { return visit{f, feed, feed.Effective().Request} }

// ownHost reports whether a URL may get the feed's credentials.
func (v visit) ownHost(link string) bool {
	downgrade := strings.HasPrefix(v.feed.URL, "https:") && !strings.HasPrefix(strings.ToLower(link), "https:")
	return feeds.HostOf(link) == v.feed.Host() && !downgrade
}

// nameOf names a page in the store. One that is fetched with credentials is the feed's alone.
func (v visit) nameOf(link string) string {
	link, _, _ = strings.Cut(link, "#")
	if v.options.Private() && v.ownHost(link) {
		return v.feed.ID + " " + feeds.Digest(v.options.Identity()) + " " + link
	}
	return link
}

// mayReach keeps a feed from reading, through its links, a private network that was opened for other feeds.
func (v visit) mayReach(ctx context.Context, link string) error {
	if feeds.HostOf(link) == v.feed.Host() {
		return nil
	}
	return v.client.CheckPublic(ctx, link)
}

// page returns the page at a link, from the store if another feed has had it fetched.
func (v visit) page(ctx context.Context, link string, notBefore time.Time) (webpages.Page, error) {
	if err := v.mayReach(ctx, link); err != nil {
		return failed(err), nil
	}
	page, err := v.store.Pages.Get(ctx, v.nameOf(link), notBefore, func() webpages.Page {
		ctx, cancel := context.WithTimeout(ctx, fetchTime)
		defer cancel()
		if err := v.checkRobots(ctx, link); err != nil {
			return failed(err)
		}
		options := v.options
		if !v.ownHost(link) {
			options = options.Anonymous()
			options.Certificate = ""
		}
		page, _ := v.request(ctx, link, options, "text/html, application/xhtml+xml, */*;q=0.1", article.MaxSize, v.mayFetch)
		// Links often lead to recordings, which would fill the store.
		if err := article.Check(article.Page{ContentType: page.ContentType, Body: page.Body}); err != nil && page.Problem == "" {
			return webpages.Page{Problem: err.Error(), Final: true}
		}
		return page
	})
	if err == nil && page.Problem == "" && feeds.HostOf(page.URL) != feeds.HostOf(link) {
		if refusal := v.mayReach(ctx, page.URL); refusal != nil {
			return failed(refusal), nil
		}
	}
	return page, cmp.Or(err, ctx.Err())
}

// mayFetch vets each address that a page's request is sent on to.
func (v visit) mayFetch(ctx context.Context, link string) error {
	if err := v.mayReach(ctx, link); err != nil {
		return err
	}
	return v.checkRobots(ctx, link)
}

var errDisallowed = &feeds.Failure{Cause: feeds.CauseRefused, Message: "the site's robots.txt does not allow it"}

// checkRobots follows RFC 9309: a file that is missing allows all, and one that cannot be had nothing.
func (v visit) checkRobots(ctx context.Context, link string) error {
	target, err := url.Parse(link)
	if err != nil {
		return &feeds.Failure{Cause: feeds.CauseRefused, Message: "the link is not a usable URL"}
	}
	address := target.Scheme + "://" + target.Host + "/robots.txt"
	file, err := v.store.Pages.Get(ctx, "robots "+address, time.Time{}, func() webpages.Page {
		page, status := v.request(ctx, address, v.options.Anonymous(), "text/plain, */*;q=0.1", maxRobots, v.mayReach)
		missing := status >= http.StatusBadRequest && status < http.StatusInternalServerError && status != http.StatusTooManyRequests
		empty := page.Problem != "" && status >= http.StatusOK && status < http.StatusMultipleChoices
		if missing || empty {
			return webpages.Page{}
		}
		page.Final = false
		return page
	})
	if err != nil {
		return err
	}
	if file.Problem != "" {
		return &feeds.Failure{Cause: feeds.CauseUnreachable, Message: "the site's robots.txt could not be read: " + file.Problem}
	}
	if !allows(file.Body, target.RequestURI()) {
		return errDisallowed
	}
	return nil
}

func allows(robots []byte, path string) bool {
	// The parser refuses a whole file over a rule before the first group, which the RFC only ignores.
	rules, err := robotstxt.FromBytes(slices.Concat([]byte("User-agent: nobody\nDisallow:\n"), bytes.TrimPrefix(robots, []byte("\uFEFF"))))
	return err != nil || rules.TestAgent(path, robotName)
}

// request makes one request, when the host's turn has come, and returns the status too.
func (v visit) request(ctx context.Context, link string, options feeds.Request, accept string, limit int64, vet func(context.Context, string) error) (webpages.Page, int) {
	if err := v.awaitTurn(ctx, feeds.HostOf(link)); err != nil {
		return failed(err), 0
	}
	options.Headers = slices.DeleteFunc(slices.Clone(options.Headers), func(h feeds.Header) bool { return strings.EqualFold(h.Name, "Accept") })
	options.Headers = append(options.Headers, feeds.Header{Name: "Accept", Value: accept})
	reply := v.client.Fetch(ctx, upstream.Request{URL: link, Options: options, MaxSize: article.MaxSize, Vet: vet, BeforeRedirect: v.awaitTurn})
	defer reply.Body.Close()
	if !reply.Sent.IsZero() {
		v.store.Tally.Count(tally.Tally{UpstreamBytes: reply.WireBytes})
	}
	if reply.Failure == nil {
		return webpages.Page{URL: reply.URL, ContentType: reply.ContentType, Body: reply.Body.Head(min(limit, reply.Body.Size()))}, reply.Status
	}
	if reply.Wait > 0 {
		if err := v.store.Pages.Pause(ctx, feeds.HostOf(reply.URL), reply.Wait); err != nil {
			return failed(err), reply.Status
		}
	}
	return failed(reply.Failure), reply.Status
}

// awaitTurn takes a host's next turn once no poll is waiting for it.
func (v visit) awaitTurn(ctx context.Context, name string) error {
	for {
		paused, err := v.store.Pages.Paused(ctx, name)
		if err != nil {
			return err
		} else if paused {
			return &feeds.Failure{Cause: feeds.CauseRateLimited, Message: name + " has asked us to wait"}
		}
		host, err := db.OrZero(v.store.Hosts.Get(ctx, name))
		if err != nil {
			return err
		}
		now := v.store.Now()
		pollDue := slices.ContainsFunc(host.Heads[:], func(due time.Time) bool { return !due.IsZero() && !due.After(now) })
		var at time.Time
		if !pollDue {
			at, err = v.store.Polling.ReserveHost(ctx, name, nil, v.hostGap, turnRetry)
		}
		switch {
		case err != nil:
			return err
		case !at.IsZero():
			work.Sleep(ctx, at.Sub(v.store.Now()))
			return ctx.Err()
		case !work.Sleep(ctx, turnRetry):
			return &feeds.Failure{Cause: feeds.CauseTimeout, Message: name + " has had no turn to spare"}
		}
	}
}

// failed describes a page that could not be had, in words that hold no secret.
func failed(err error) webpages.Page {
	failure, known := errors.AsType[*feeds.Failure](err)
	if !known {
		return webpages.Page{Problem: "the page could not be fetched in time"}
	}
	if failure.Cause == feeds.CauseTooLarge {
		return webpages.Page{Problem: "the page is too large", Final: true} // the client's message speaks of a feed
	}
	final := failure == errDisallowed || failure.Cause == feeds.CauseGone
	return webpages.Page{Problem: failure.Message, Final: final}
}
