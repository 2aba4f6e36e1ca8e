package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/gorilla/mux"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/polling/hosts"
	"feedweir/store/push"
	"feedweir/web/internal/mask"
)

const shownEntries = 12

// A feedSummary is a feed as lists show it.
type feedSummary struct {
	ID       string      `json:"id"`
	Title    string      `json:"title"`
	URL      string      `json:"url"`
	ProxyURL string      `json:"proxy_url"`
	SiteURL  string      `json:"site_url,omitempty"`
	Host     string      `json:"host"`
	State    feeds.State `json:"state"`
	Private  bool        `json:"private"`
	Entries  int         `json:"entries"`
	Readers  int         `json:"readers"`

	Added      time.Time `json:"added"`
	LastNew    time.Time `json:"last_new,omitzero"`
	LastPoll   time.Time `json:"last_poll,omitzero"`
	NextPoll   time.Time `json:"next_poll,omitzero"`
	NextReason string    `json:"next_poll_reason"`
	TurnedOver time.Time `json:"turned_over,omitzero"`

	Failure  *failureView `json:"failure,omitempty"`
	Settings settingsView `json:"settings"`
	// NewAddresses are where the feed may have moved, the likeliest first.
	NewAddresses []string `json:"new_addresses,omitempty"`

	Missed bool `json:"-"` // TurnedOver is recent
	Due    bool `json:"-"` // NextPoll has passed
}

// Label tells apart the feeds of one host that have no title.
func (f feedSummary) Label() string {
	if f.Title != f.Host {
		return f.Title
	}
	_, address, _ := strings.Cut(f.URL, "://")
	return address
}

func (s *Server) summarise(r *http.Request, feed *feeds.Feed) feedSummary {
	now := s.store.Now()
	summary := feedSummary{
		ID: feed.ID, Title: titleOf(feed), URL: mask.URL(feed.URL), ProxyURL: s.base(r) + "/f/" + feed.ID,
		SiteURL: siteOf(feed), Host: feed.Host(), State: s.stateOf(feed), Private: feed.Settings.Request.Private(),
		Entries: feed.Edition.Entries, Readers: feed.Audience.Count(),
		Added: feed.Added, LastNew: feed.Edition.LastNew, LastPoll: feed.Poll.Started, TurnedOver: feed.Edition.TurnedOver,
		Settings: viewSettings(feed.Settings), Missed: mayHaveMissed(feed, now),
	}
	summary.NextPoll, summary.NextReason = s.nextPoll(feed, s.hostOf(r.Context(), feed))
	summary.Due = !summary.NextPoll.IsZero() && !summary.NextPoll.After(now)
	if failure := feed.Poll.Failure; failure != nil {
		summary.Failure = viewFailure(failure)
		summary.Failure.Since, summary.Failure.Count = feed.Poll.FailingSince, feed.Poll.Failures
	}
	for _, address := range feed.Search.Found {
		summary.NewAddresses = append(summary.NewAddresses, mask.URL(address))
	}
	return summary
}

// summariseAll passes over the feeds that were removed or damaged since they were listed.
func (s *Server) summariseAll(r *http.Request, ids []string) ([]feedSummary, error) {
	all := []feedSummary{}
	for _, id := range ids {
		if feed, err := s.store.Feeds.Get(r.Context(), id); err == nil {
			all = append(all, s.summarise(r, &feed))
		} else if !errors.Is(err, db.ErrNotFound) && !errors.Is(err, db.ErrDamaged) {
			return nil, err
		}
	}
	return all, nil
}

// hostOf returns a blank host if the record cannot be had, as a feed can be shown without it.
func (s *Server) hostOf(ctx context.Context, feed *feeds.Feed) *hosts.Host {
	host, _ := s.store.Hosts.Get(ctx, feed.Host())
	return &host
}

// nextPoll is the feed's next poll, as its host allows it.
func (s *Server) nextPoll(feed *feeds.Feed, host *hosts.Host) (at time.Time, reason string) {
	return host.NextPoll(feed, s.config.HostGap, s.store.Now())
}

// titleOf hides the secret of a feed that is named after its address, as some readers do.
func titleOf(feed *feeds.Feed) string { return mask.Text(feed.Title()) }

func siteOf(feed *feeds.Feed) string {
	return linkOf(feed, cmp.Or(feed.Settings.SiteURL, feed.Edition.SiteURL))
}

// linkOf leaves out a link that would give a secret away. Members' feeds put
// their token in every link, and many give their own address as their site's.
func linkOf(feed *feeds.Feed, link string) string {
	if mask.Repeats(link, feed.URL) || (feed.Settings.Request.Private() && mask.URL(link) != link) {
		return ""
	}
	return webLink(link)
}

// A feedDetail is all that is shown of one feed.
type feedDetail struct {
	feedSummary
	Format          string        `json:"format"`
	Size            int64         `json:"size"`
	CharsetProblem  string        `json:"charset_problem,omitempty"`
	LastRead        time.Time     `json:"last_read"`
	HostPausedUntil time.Time     `json:"host_paused_until,omitzero"`
	Effective       effectiveView `json:"effective"`
	// Merged lists the proxy addresses of the feeds that were merged into this one.
	Merged []string `json:"merged,omitempty"`
	// Posts and Polls count by hour of the week, from Sunday 00:00 UTC.
	Posts   feeds.Week  `json:"posts_by_hour"`
	Polls   feeds.Week  `json:"polls_by_hour"`
	Fetches []fetchView `json:"fetches"`
	Latest  []entryView `json:"latest"`

	Subscription *subscriptionView `json:"subscription,omitempty"`
	Subscribers  []subscriberView  `json:"subscribers"`
}

type fetchView struct {
	At      time.Time     `json:"at"`
	Outcome feeds.Outcome `json:"outcome"`
	Status  int           `json:"status,omitempty"`
	Bytes   int64         `json:"bytes"`
	Millis  int64         `json:"took_ms"`
	New     int           `json:"new"`
	Message string        `json:"message,omitempty"`
}

type entryView struct {
	Title     string    `json:"title"`
	Link      string    `json:"link,omitempty"`
	Published time.Time `json:"published,omitzero"`
	Seen      time.Time `json:"seen"`
	Pushed    bool      `json:"pushed"`
}

// subscriptionView is a store.Subscription, with the API's names.
type subscriptionView struct {
	FeedID      string                 `json:"feed_id"`
	State       push.SubscriptionState `json:"state"`
	Hub         string                 `json:"hub,omitempty"`
	Topic       string                 `json:"topic,omitempty"`
	Until       time.Time              `json:"until,omitzero"`
	LastPush    time.Time              `json:"last_push,omitzero"`
	Problem     string                 `json:"problem,omitempty"`
	Failures    int                    `json:"failures"`
	NextAttempt time.Time              `json:"next_attempt,omitzero"`
}

func viewSubscription(subscription push.Subscription) subscriptionView {
	subscription.Hub, subscription.Topic = mask.URL(subscription.Hub), mask.URL(subscription.Topic)
	return subscriptionView(subscription)
}

// subscriberView is a store.Subscriber, with the API's names.
type subscriberView struct {
	Callback     string    `json:"callback"`
	Signed       bool      `json:"signed"`
	Since        time.Time `json:"since"`
	Until        time.Time `json:"until"`
	LastDelivery time.Time `json:"last_delivery,omitzero"`
	Failures     int       `json:"failures"`
	Problem      string    `json:"problem,omitempty"`
	NextAttempt  time.Time `json:"next_attempt,omitzero"`
}

func (s *Server) describe(r *http.Request, feed *feeds.Feed) (feedDetail, error) {
	detail := feedDetail{
		feedSummary: s.summarise(r, feed),
		Format:      feed.Edition.Format.String(), Size: int64(feed.Edition.Size), LastRead: feed.Audience.LastRead, CharsetProblem: feed.Edition.CharsetProblem,
		Fetches: []fetchView{}, Latest: []entryView{}, Subscribers: []subscriberView{}, Effective: s.viewEffective(feed),
	}
	for _, id := range feed.Merged {
		detail.Merged = append(detail.Merged, s.base(r)+"/f/"+id)
	}
	if host := s.hostOf(r.Context(), feed); host.PausedUntil.After(s.store.Now()) {
		detail.HostPausedUntil = host.PausedUntil
	}
	return detail, errors.Join(s.describePast(r.Context(), feed, &detail), s.describeWebSub(r.Context(), feed, &detail))
}

func (s *Server) describePast(ctx context.Context, feed *feeds.Feed, detail *feedDetail) error {
	journal, err := s.store.Feeds.Journal(ctx, feed.ID)
	if err != nil {
		return err
	}
	detail.Posts, detail.Polls = journal.Posts, journal.Polls
	for _, f := range journal.Fetches {
		detail.Fetches = append(detail.Fetches, fetchView{f.At, f.Outcome, f.Status, f.Bytes, f.Took.Milliseconds(), f.New, f.Message})
	}
	headlines, err := s.store.History.Headlines(ctx, feed.ID)
	for _, h := range headlines[:min(len(headlines), shownEntries)] {
		detail.Latest = append(detail.Latest, entryView{h.Title, linkOf(feed, h.Link), h.Post.Dated, h.Post.Seen, h.Pushed})
	}
	if errors.Is(err, db.ErrDamaged) {
		return nil // the next read or poll replaces it, and the page is how to ask for one
	}
	return err
}

func (s *Server) describeWebSub(ctx context.Context, feed *feeds.Feed, detail *feedDetail) error {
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
			detail.Subscribers = append(detail.Subscribers, subscriberView(subscriber))
		}
	}
	return nil
}

func (s *Server) writeFeed(w http.ResponseWriter, r *http.Request, status int, feed *feeds.Feed) error {
	detail, err := s.describe(r, feed)
	if err != nil {
		return err
	}
	return writeJSON(w, status, detail)
}

func (s *Server) getFeed(w http.ResponseWriter, r *http.Request) error {
	feed, err := s.feedByID(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	return s.writeFeed(w, r, http.StatusOK, &feed)
}
