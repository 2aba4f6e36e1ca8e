package poller

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"feedweir/poller/upstream"
	"feedweir/store"
	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/history"
	"feedweir/store/polling"
	"feedweir/store/polling/hosts"
	"feedweir/store/tally"
	"feedweir/store/work"
)

const (
	auditEvery = 7 * 24 * time.Hour
	// turnTimeout is how long a request outside the queue waits for its host's gap.
	turnTimeout = 15 * time.Second
	slotRetry   = 100 * time.Millisecond
	// A result is worth holding through a short outage of the database, as it
	// may carry a host's demand to wait.
	storeTries = 10
)

// An attempt is one poll, from its request to its conclusion.
type attempt struct {
	claim   *polling.Claim
	request upstream.Request
	audit   bool     // the request is unconditional to test the publisher's 304s
	probe   bool     // it uses every workaround, as the usual one keeps failing
	trial   bool     // it goes to the address that the feed announced
	stuck   bool     // the feed's own address is one of ours
	named   []string // the feeds that the reply names, if it is a web page
	reply   upstream.Reply
	took    time.Duration
}

// hostOf spares most polls the parsing of a URL.
func (a *attempt) hostOf(url string) string {
	if url == a.claim.Feed.URL {
		return a.claim.Feed.Host()
	}
	return feeds.HostOf(url)
}

func (p *Poller) poll(ctx context.Context, claim *polling.Claim) {
	if p.store.Now().Sub(claim.Feed.Poll.Started) > db.Lease {
		return // this process was frozen since the claim, and another node may have polled
	}
	a := p.newAttempt(claim)
	a.reply = p.fetch(ctx, a)
	a.took = p.store.Now().Sub(claim.Feed.Poll.Started)
	result := store.PollResult{
		Sent: a.reply.Sent, Pause: pauseOf(&a.reply), HostGap: p.config.HostGap,
		Conclude: func(feed *feeds.Feed, journal *feeds.Journal, change feeds.Change) {
			p.conclude(a, feed, journal, change)
		},
	}
	if a.hostOf(a.reply.URL) == claim.Feed.Host() {
		result.Quota = a.reply.Quota
	}
	if body := a.reply.Body; body != nil {
		defer body.Close()
		a.named = p.namedFeeds(ctx, &claim.Feed, &a.reply)
		result.Arrival = &history.Arrival{Content: body, Source: sourceOf(&a.reply), Hubs: a.reply.Hubs, Self: a.reply.Self, Partial: a.reply.Failure != nil}
	}

	// If we stop here, by a kill or a shutdown, the claim's provisional time stands.
	finish, err := p.store.FinishPoll(ctx, claim, result)
	for try := 1; err != nil && !errors.Is(err, store.ErrSuperseded) && try < storeTries && work.Sleep(ctx, time.Second); try++ {
		finish, err = p.store.FinishPoll(ctx, claim, result)
	}
	if ctx.Err() != nil {
		return
	}
	// A site's page that is tried as a feed, on the way to finding its feeds, is no failure.
	p.count(&a.reply, finish.Change.Rejected != nil && (claim.Feed.Kept || claim.Feed.HasCopy()))
	p.report(a, &finish, err)
	if !finish.OutageSince.IsZero() {
		p.release(ctx, claim.Feed.Host(), finish.OutageSince)
	}
	if err == nil && claim.Feed.Search.At.IsZero() && !finish.Feed.Search.At.IsZero() {
		p.search(ctx, &finish.Feed)
	}
}

// fetch makes the attempt's request, unless that would come back to this feedweir.
func (p *Poller) fetch(ctx context.Context, a *attempt) upstream.Reply {
	if host := a.hostOf(a.request.URL); host != a.claim.Feed.Host() {
		if err := a.request.BeforeRedirect(ctx, host); err != nil {
			return upstream.Reply{URL: a.request.URL, Failure: &feeds.Failure{Cause: feeds.CauseTimeout, Message: "its host could not be asked just now"}}
		}
	}
	reply := p.fetcher.Fetch(ctx, a.request)
	if a.trial && reply.Failure != nil {
		reply.Body.Close() // an address that answers with an error is not moved to
		reply.Body = nil
	}
	a.stuck = !a.trial && reply.Sent.IsZero() && reply.Failure != nil && reply.Failure.Cause == feeds.CauseLoop
	return reply
}

func (p *Poller) newAttempt(claim *polling.Claim) *attempt {
	feed := &claim.Feed
	poll := &claim.Feed.Poll
	a := &attempt{claim: claim, request: upstream.Request{
		URL: feed.URL, Options: feed.Effective().Request, Vet: p.refuseLoop, BeforeRedirect: p.slotsFor(claim),
	}}
	if p.config.ReportAudience {
		a.request.Subscribers = max(1, feed.Audience.Count()+feed.Push.Subscribers)
	}
	a.trial = dueForTrial(feed)
	if a.trial {
		a.request.URL = poll.Announced.URL
		return a
	}
	a.chooseWorkarounds()
	// Once a move has repeated, only a whole document shows that its target is a feed.
	conditional := feed.HasCopy() && poll.Moves < 2 && !poll.DistrustedUntil.After(poll.Started) &&
		(poll.ETag != "" || poll.LastModified != "")
	unaudited := poll.Started.Sub(poll.Audited)
	// A 304 for a document that came cut off may hide the rest of it.
	a.audit = conditional && ((p.config.Audit && unaudited >= auditEvery) || (feed.Edition.Truncated && unaudited >= p.policy(feed).Max))
	if conditional && !a.audit {
		a.request.ETag = poll.ETag
		a.request.LastModified = poll.LastModified
	}
	return a
}

// slotsFor returns a function that makes a request outside a host's queue keep
// to the host's limits. The claim is nil if the request is no part of a poll.
func (p *Poller) slotsFor(claim *polling.Claim) func(ctx context.Context, host string) error {
	return func(ctx context.Context, host string) error {
		for waited := time.Duration(0); waited < turnTimeout; waited += slotRetry {
			at, err := p.store.Polling.ReserveHost(ctx, host, claim, p.config.HostGap, turnTimeout-waited)
			if err != nil {
				return err
			}
			wait := slotRetry
			if !at.IsZero() {
				wait = at.Sub(p.store.Now())
			}
			if !work.Sleep(ctx, wait) || !at.IsZero() {
				return ctx.Err()
			}
		}
		return &feeds.Failure{Cause: feeds.CauseTimeout, Message: "too many requests are queued for " + host}
	}
}

func pauseOf(reply *upstream.Reply) *hosts.Pause {
	if reply.Wait <= 0 || reply.Failure == nil {
		return nil
	}
	return &hosts.Pause{
		Host: feeds.HostOf(reply.URL), For: reply.Wait, Reason: reply.Failure.Message,
		Slow: reply.Status == http.StatusTooManyRequests,
	}
}

func (p *Poller) count(reply *upstream.Reply, rejected bool) {
	if reply.Sent.IsZero() && reply.Failure != nil && (reply.Failure.Cause == feeds.CauseRefused || reply.Failure.Cause == feeds.CauseLoop) {
		return
	}
	tally := tally.Tally{UpstreamRequests: 1, UpstreamBytes: reply.WireBytes}
	if reply.NotModified {
		tally.UpstreamNotModified = 1
	}
	if reply.Failure != nil || rejected {
		tally.UpstreamFailures = 1
	}
	p.store.Tally.Count(tally)
}

// report logs a feed's trouble when it starts and ends, not at every retry.
func (p *Poller) report(a *attempt, finish *store.Finish, err error) {
	feed := &finish.Feed
	before := &a.claim.Feed
	id := feeds.LogID(before.ID)
	host := before.Host()
	switch {
	case errors.Is(err, store.ErrSuperseded):
		p.log.Debug("poll superseded", "feed", id, "host", host)
	case err != nil:
		p.log.Error("could not store a poll", "feed", id, "host", host, "error", err)
	case feed.Poll.Failures == 1:
		cause, _, _ := strings.Cut(feed.Poll.Failure.Message, namesFeed) // the log holds no address
		p.log.Warn("fetch failed", "feed", id, "host", host, "cause", cause)
	case finish.Change.TurnedOver:
		p.log.Warn("every entry was new, so some may have been missed", "feed", id, "host", host)
	case feed.Poll.Failures == 0 && before.Poll.Failures > 0:
		p.log.Info("feed recovered", "feed", id, "host", host, "failures", before.Poll.Failures)
	default:
		p.log.Debug("polled", "feed", id, "host", host, "status", a.reply.Status, "new", finish.Change.New)
	}
}

// release ends the back-off of the feeds that failed in a host's outage.
func (p *Poller) release(ctx context.Context, host string, since time.Time) {
	err := p.store.Feeds.Hasten(ctx, host, "Its host works again after an outage.", func(feed *feeds.Feed) time.Time {
		if feed.Poll.Failure == nil || feed.Poll.FailingSince.Before(since) {
			return time.Time{}
		}
		return feed.Poll.Started.Add(p.floor(feed))
	})
	if err != nil {
		p.log.Debug("could not release a host's feeds; they recover by their own back-off", "host", host, "error", err)
	}
}
