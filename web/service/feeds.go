package service

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/polling/hosts"
	"feedweir/store/push"
)

// FeedService shows, changes and removes feeds.
type FeedService struct{ *Service }

// FetchEnded reports whether no fetch is asked for, and the last that began is in the journal.
func (s *FeedService) FetchEnded(ctx context.Context, id string) (bool, error) {
	feed, err := s.Get(ctx, id)
	if err != nil || !feed.Poll.Requested.IsZero() {
		return false, err
	}
	journal, err := s.store.Feeds.Journal(ctx, feed.ID)
	return len(journal.Fetches) > 0 && !journal.Fetches[0].At.Before(feed.Poll.Started), err
}

const shownEntries = 12

// A FeedSummary is a feed as lists show it.
type FeedSummary struct {
	ID       string      `json:"id"`
	Title    string      `json:"title"`
	URL      string      `json:"url" doc:"The true address, without a user name and password."`
	ProxyURL string      `json:"proxy_url"`
	SiteURL  string      `json:"site_url,omitempty"`
	Host     string      `json:"host"`
	State    feeds.State `json:"state"`
	Private  bool        `json:"private"`
	KeysOnly bool        `json:"keys_only" doc:"Only keys have asked for it, so all_feeds leaves it out. Adding its URL ends that."`
	Entries  int         `json:"entries"`
	Readers  int         `json:"readers"`

	Added      time.Time `json:"added"`
	LastNew    time.Time `json:"last_new,omitzero"`
	LastPoll   time.Time `json:"last_poll,omitzero"`
	NextPoll   time.Time `json:"next_poll,omitzero"`
	NextReason string    `json:"next_poll_reason"`
	TurnedOver time.Time `json:"turned_over,omitzero" doc:"When a poll last found only new entries, so that some may have been missed."`

	Failure  *Failure `json:"failure,omitempty"`
	Settings Settings `json:"settings"`
	// NewAddresses are where the feed may have moved, the likeliest first.
	NewAddresses []string `json:"new_addresses,omitempty" doc:"Where a failing feed may have moved, the likeliest first. Each can be sent back as url."`

	Missed bool `json:"-"` // TurnedOver is recent
	Due    bool `json:"-"` // NextPoll has passed
}

// Label tells apart the feeds of one host that have no title.
func (f FeedSummary) Label() string {
	if f.Title != f.Host {
		return f.Title
	}
	_, address, _ := strings.Cut(f.URL, "://")
	return address
}

// Summarise describes a feed as lists show it.
func (s *FeedService) Summarise(ctx context.Context, feed *feeds.Feed) FeedSummary {
	now := s.store.Now()
	summary := FeedSummary{
		ID: feed.ID, Title: TitleOf(feed), URL: feed.URL, ProxyURL: s.proxyURL(ctx, feed.OperatorAddress()),
		SiteURL: siteOf(feed), Host: feed.Host(), State: s.stateOf(feed), Private: feed.Private(),
		KeysOnly: feed.Sharing.KeysOnly, Entries: feed.Edition.Entries, Readers: feed.Audience.Count(),
		Added: feed.Added, LastNew: feed.Edition.LastNew, LastPoll: feed.Poll.Started, TurnedOver: feed.Edition.TurnedOver,
		Settings: SettingsOf(feed.Settings), Missed: mayHaveMissed(feed, now), NewAddresses: feed.Search.Found,
	}
	summary.NextPoll, summary.NextReason = s.nextPoll(feed, s.hostOf(ctx, feed))
	summary.Due = !summary.NextPoll.IsZero() && !summary.NextPoll.After(now)
	if failure := feed.Poll.Failure; failure != nil {
		summary.Failure = FailureOf(failure)
		summary.Failure.Since = feed.Poll.FailingSince
		summary.Failure.Count = feed.Poll.Failures
	}
	return summary
}

// summariseAll passes over the feeds that were removed or damaged since they were listed.
func (s *FeedService) summariseAll(ctx context.Context, ids []string) ([]FeedSummary, error) {
	all := []FeedSummary{}
	for _, id := range ids {
		if feed, err := s.store.Feeds.Get(ctx, id); err == nil {
			all = append(all, s.Summarise(ctx, &feed))
		} else if !errors.Is(err, db.ErrNotFound) && !errors.Is(err, db.ErrDamaged) {
			return nil, err
		}
	}
	return all, nil
}

// hostOf returns a blank host if the record cannot be had, as a feed can be shown without it.
func (s *FeedService) hostOf(ctx context.Context, feed *feeds.Feed) *hosts.Host {
	host, _ := s.store.Hosts.Get(ctx, feed.Host())
	return &host
}

// nextPoll is the feed's next poll, as its host allows it.
func (s *FeedService) nextPoll(feed *feeds.Feed, host *hosts.Host) (at time.Time, reason string) {
	return host.NextPoll(feed, s.Config.HostGap, s.store.Now())
}

// TitleOf is what the operator's pages call a feed.
func TitleOf(feed *feeds.Feed) string { return feed.Title() }

func siteOf(feed *feeds.Feed) string {
	return webLink(cmp.Or(feed.Settings.SiteURL, feed.Edition.SiteURL))
}

// A Feed is all that is shown of one feed.
type Feed struct {
	FeedSummary
	Format          string    `json:"format"`
	Size            int64     `json:"size"`
	CharsetProblem  string    `json:"charset_problem,omitempty" doc:"Why some of the text did not decode."`
	LastRead        time.Time `json:"last_read"`
	HostPausedUntil time.Time `json:"host_paused_until,omitzero"`
	Effective       Effective `json:"effective" doc:"The settings that it may inherit, and where each comes from."`
	// Merged lists the proxy addresses of the feeds that were merged into this one.
	Merged          []string         `json:"merged,omitempty" doc:"The proxy addresses of the feeds that were merged into it."`
	MergedFeeds     []MergedFeed     `json:"merged_feeds,omitempty"`
	Keys            []Holder         `json:"keys" doc:"The keys that can read it."`
	ErrorStatus     int              `json:"error_status,omitempty" doc:"The error status with which the publisher sends the feed."`
	HiddenEntries   int              `json:"hidden_entries" doc:"Entries that are held or withdrawn."`
	LacksIDs        bool             `json:"lacks_ids" doc:"Some entries have no id, so readers may show them again after a change of address."`
	ArticleFailures []ArticleFailure `json:"article_failures,omitempty" doc:"With full_text, the latest entries whose pages gave no text."`
	// Posts and Polls count by hour of the week, from Sunday 00:00 UTC.
	Posts   feeds.Week `json:"posts_by_hour" doc:"168 hours, from Sunday 00:00 UTC."`
	Polls   feeds.Week `json:"polls_by_hour"`
	Fetches []Fetch    `json:"fetches"`
	Latest  []Headline `json:"latest"`

	Subscription *Subscription `json:"subscription,omitempty"`
	Subscribers  []Subscriber  `json:"subscribers"`
}

// A MergedFeed was merged into another, and is still served.
type MergedFeed struct {
	ID       string `json:"id"`
	Title    string `json:"title"`
	ProxyURL string `json:"proxy_url"`
}

// Fetch is one request to a feed's publisher.
type Fetch struct {
	At      time.Time     `json:"at"`
	Outcome feeds.Outcome `json:"outcome" enum:"changed,unchanged,not-modified,doubted,failed"`
	Status  int           `json:"status,omitempty"`
	Bytes   int64         `json:"bytes"`
	Millis  int64         `json:"took_ms"`
	New     int           `json:"new"`
	Message string        `json:"message,omitempty"`
}

// Headline is one of a feed's latest entries.
type Headline struct {
	Title     string    `json:"title"`
	Link      string    `json:"link,omitempty"`
	Published time.Time `json:"published,omitzero"`
	Seen      time.Time `json:"seen"`
	Pushed    bool      `json:"pushed"`
}

// Subscription is our subscription at a publisher's hub.
type Subscription struct {
	FeedID      string                 `json:"feed_id"`
	State       push.SubscriptionState `json:"state" enum:"pending,active,failing,refused,skipped,leaving"`
	Hub         string                 `json:"hub,omitempty"`
	Topic       string                 `json:"topic,omitempty"`
	Until       time.Time              `json:"until,omitzero"`
	LastPush    time.Time              `json:"last_push,omitzero"`
	Problem     string                 `json:"problem,omitempty"`
	Failures    int                    `json:"failures"`
	NextAttempt time.Time              `json:"next_attempt,omitzero"`
}

func viewSubscription(subscription push.Subscription) Subscription {
	subscription.Hub = hideLogin(subscription.Hub)
	subscription.Topic = hideLogin(subscription.Topic)
	return Subscription(subscription)
}

// Subscriber is a reader's subscription at our hub.
type Subscriber struct {
	Callback     string    `json:"callback"`
	Signed       bool      `json:"signed"`
	Since        time.Time `json:"since"`
	Until        time.Time `json:"until"`
	LastDelivery time.Time `json:"last_delivery,omitzero"`
	Failures     int       `json:"failures"`
	Problem      string    `json:"problem,omitempty"`
	NextAttempt  time.Time `json:"next_attempt,omitzero"`
}

// Describe returns all that is shown of a feed.
func (s *FeedService) Describe(ctx context.Context, feed *feeds.Feed) (Feed, error) {
	detail := Feed{
		FeedSummary: s.Summarise(ctx, feed),
		Format:      feed.Edition.Format.String(), Size: int64(feed.Edition.Size), LastRead: feed.Audience.LastRead, CharsetProblem: feed.Edition.CharsetProblem,
		Fetches: []Fetch{}, Latest: []Headline{}, Subscribers: []Subscriber{}, Effective: s.viewEffective(feed),
		ErrorStatus: feed.Poll.ErrorStatus, HiddenEntries: feed.Edition.Archive.Hidden, LacksIDs: feed.Edition.LacksIDs,
	}
	if host := s.hostOf(ctx, feed); host.PausedUntil.After(s.store.Now()) {
		detail.HostPausedUntil = host.PausedUntil
	}
	return detail, errors.Join(
		s.describeSharing(ctx, feed, &detail), s.describePast(ctx, feed, &detail),
		s.describeArticles(ctx, feed, &detail), s.describeWebSub(ctx, feed, &detail),
	)
}

func (s *FeedService) describeSharing(ctx context.Context, feed *feeds.Feed, detail *Feed) (err error) {
	for _, id := range feed.Merged {
		merged, err := s.store.Feeds.Get(ctx, id)
		if db.Missing(err) {
			continue
		} else if err != nil {
			return err
		}
		address := s.proxyURL(ctx, merged.OperatorAddress())
		detail.Merged = append(detail.Merged, address)
		detail.MergedFeeds = append(detail.MergedFeeds, MergedFeed{id, cmp.Or(merged.Unmerged.Settings.Title, TitleOf(&merged)), address})
	}
	detail.Keys, err = s.Sharing.holders(ctx, feed)
	return err
}

func (s *FeedService) describePast(ctx context.Context, feed *feeds.Feed, detail *Feed) error {
	journal, err := s.store.Feeds.Journal(ctx, feed.ID)
	if err != nil {
		return err
	}
	detail.Posts = journal.Posts
	detail.Polls = journal.Polls
	for _, f := range journal.Fetches {
		detail.Fetches = append(detail.Fetches, Fetch{f.At, f.Outcome, f.Status, f.Bytes, f.Took.Milliseconds(), f.New, f.Message})
	}
	headlines, err := s.store.History.Headlines(ctx, feed.ID)
	for _, h := range headlines[:min(len(headlines), shownEntries)] {
		detail.Latest = append(detail.Latest, Headline{h.Title, webLink(h.Link), h.Post.Dated, h.Post.Seen, h.Pushed})
	}
	if errors.Is(err, db.ErrDamaged) {
		return nil // the next read or poll replaces it, and the page is how to ask for one
	}
	return err
}

func (s *FeedService) describeWebSub(ctx context.Context, feed *feeds.Feed, detail *Feed) error {
	if subscription, err := s.store.Push.Subscription(ctx, detail.ID); err == nil {
		detail.Subscription = new(viewSubscription(subscription))
	} else if !errors.Is(err, db.ErrNotFound) {
		return err
	}
	for _, id := range append([]string{feed.ID}, feed.Merged...) {
		for subscriber, err := range s.store.Push.Subscribers(ctx, id) {
			if err != nil {
				return err
			}
			detail.Subscribers = append(detail.Subscribers, Subscriber(subscriber))
		}
	}
	return nil
}

// Strategies names the ways to plan polls, the default first.
func (s *FeedService) Strategies() []string { return s.parts.Poller.Strategies() }

// Stored returns what is stored under an id: a feed, a view, or a feed that was merged away.
func (s *FeedService) Stored(ctx context.Context, id string) (feeds.Feed, error) {
	return s.store.Feeds.Get(ctx, id)
}

// LastFetch returns a blank fetch if there has been none.
func (s *FeedService) LastFetch(ctx context.Context, id string) (feeds.Fetch, error) {
	journal, err := s.store.Feeds.Journal(ctx, id)
	if err != nil || len(journal.Fetches) == 0 {
		return feeds.Fetch{}, err
	}
	return journal.Fetches[0], nil
}

// Get returns the feed that is polled for an id, which is another one after a merge.
func (s *FeedService) Get(ctx context.Context, id string) (feeds.Feed, error) {
	feed, err := s.store.Feeds.Surviving(ctx, id)
	if err == nil && feed.IsView() {
		return feeds.Feed{}, &Problem{Status: http.StatusNotFound, Detail: "it is a view, and not a feed"}
	}
	return feed, err
}
