// Package websub speaks WebSub both ways: it subscribes to publishers' hubs,
// and is the hub for every feed that we serve.
//
// All that must last is in the store, so any node may take any request, and
// may be killed at any instant. Section numbers are those of the W3C
// Recommendation of 23 January 2018.
package websub

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"feedweir/poller/upstream"
	"feedweir/store"
	"feedweir/store/accounts"
	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/push"
	"feedweir/store/work"
	"feedweir/websub/internal/peer"
)

// The paths that a Service answers, under the public URL.
const (
	HubPath      = "/hub"
	CallbackPath = "/websub/" // followed by a token
)

// Config holds the operator's settings.
type Config struct {
	// PublicURL is how hubs and readers reach us, without a trailing slash.
	PublicURL string
	// MaxPushSize is the largest push accepted, before and after decoding.
	MaxPushSize int64
	// NudgeGap is the least time between the fetches that a feed's pushes cause.
	NudgeGap time.Duration
}

// A Client reaches hubs and subscribers. In the daemon it is an upstream.Client.
type Client = peer.Client

// A Renderer makes the documents that are delivered. In the daemon it is the proxy.
type Renderer interface {
	// Render returns what a GET of /f/ and an address does, plus the entries that came
	// and went after a version; or of a large feed, only what came or changed. If
	// that is too much at once, the version that it returns is not yet the feed's.
	// Nobody may change the body.
	Render(ctx context.Context, address string, since feeds.Version) (body []byte, contentType string, version feeds.Version, err error)
}

// A Service is both the subscriber and the hub.
type Service struct {
	store    *store.Store
	client   Client
	log      *slog.Logger
	renderer Renderer
	config   Config

	underway        *underway
	decoder         upstream.PushDecoder
	limits          push.HubLimits
	disk, rendering *semaphore.Weighted
	// forgeries keeps whoever knows a callback from flooding the log.
	forgeries rate.Sometimes
}

// New returns a service. It answers requests at once, and acts on them once it is Run.
func New(s *store.Store, client Client, renderer Renderer, config Config, log *slog.Logger) *Service {
	return &Service{
		store: s, client: client, log: log, underway: newUnderway(), renderer: renderer, config: config,
		limits:  push.HubLimits{Subscribers: 500_000, SubscribersPerFeed: 10_000, Pending: 20_000, PendingPerFeed: 2_000},
		decoder: upstream.NewPushDecoder(config.MaxPushSize),
		disk:    semaphore.NewWeighted(maxOnDisk), rendering: semaphore.NewWeighted(maxRendering),
		forgeries: rate.Sometimes{Interval: time.Minute},
	}
}

// Run subscribes, verifies and delivers until the context ends.
func (s *Service) Run(ctx context.Context) {
	results := make(chan push.DeliveryResult, maxDeliveries)
	var storing sync.WaitGroup
	defer storing.Wait()
	storing.Go(func() { s.keepResults(ctx, results) })
	work.Run(ctx, s.store, s.log,
		s.outbox(), s.subscriptions(), s.verifications(), s.deliveries(results), s.watchAbsences(),
		s.reviewKeys(accounts.TopicKeys), s.reviewKeys(accounts.TopicKeySettings),
		work.Task{Name: "moving subscriptions to the public URL", Retry: time.Minute, Do: s.renewMoved},
	)
}

// outbox turns changes to feeds into the other queues' due work.
func (s *Service) outbox() work.Queue[struct{}] {
	return work.Due("changes", push.TopicChanges, s.store.Push.NextChangeDue, func(ctx context.Context) error {
		return work.Batches(ctx, func(ctx context.Context) (bool, error) {
			taken, err := s.store.Push.PassOnChanges(ctx, discover)
			return taken == 0, err
		})
	})
}

// reviewKeys ends the subscriptions that a change to a key has left without a feed.
func (s *Service) reviewKeys(topic db.Topic) work.Task {
	return work.Task{Name: "ending keys' subscriptions", Topic: topic, Retry: time.Minute, Do: func(ctx context.Context) error {
		began := time.Now()
		err := s.store.Push.ReviewKeySubscribers(ctx)
		work.Sleep(ctx, 20*time.Since(began)) // it reads every subscriber, and keys may change all the time
		return err
	}}
}

// complain logs a failure of our own, unless it only comes of stopping.
func (s *Service) complain(ctx context.Context, message string, err error) {
	if err != nil && ctx.Err() == nil {
		s.log.Error(message, "error", err)
	}
}

// A refusal is an error that the client is told about.
type refusal struct {
	status int
	reason string
}

func (r refusal) Error() string { return r.reason }

// ServeHTTP answers HubPath and the paths under CallbackPath.
func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	err := s.route(w, r)
	if refused, ok := errors.AsType[refusal](err); ok {
		http.Error(w, refused.reason, refused.status)
	} else if err != nil {
		s.complain(r.Context(), "a WebSub request failed", err)
		http.Error(w, "the request could not be stored; try again", http.StatusInternalServerError)
	}
}

func (s *Service) route(w http.ResponseWriter, r *http.Request) error {
	token, isCallback := strings.CutPrefix(r.URL.Path, CallbackPath)
	switch {
	case isCallback && r.Method == http.MethodPost:
		return s.takePush(w, r, token)
	case isCallback && r.Method == http.MethodGet:
		return s.answerHub(w, r, token)
	case isCallback && r.Method == http.MethodHead:
		return s.answerProbe(r, token)
	case isCallback:
		w.Header().Set("Allow", "GET, HEAD, POST")
		return refusal{http.StatusMethodNotAllowed, "a WebSub callback takes GET and POST"}
	case r.URL.Path != HubPath:
		return refusal{http.StatusNotFound, "not found"}
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		return refusal{http.StatusMethodNotAllowed, "this is a WebSub hub: POST hub.mode, hub.topic and hub.callback as a form"}
	default:
		return s.takeIntent(w, r)
	}
}
