// Package world plays everyone that feedweir talks to: publishers, their hub, and subscribers.
package world

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"feedweir/cmd/feedbench/internal/rig"
	"feedweir/cmd/feedbench/internal/synth"
)

// A Poll is one request that a publisher got.
type Poll struct {
	Feed, Host  int
	At          time.Time
	NotModified bool
}

// A Plan describes a publisher's feeds, which are numbered from 0 and dealt out over its hosts.
type Plan struct {
	Feeds, Hosts int
	Shape        func(number int) synth.Feed
	// Hub is named by the feeds that Pushed picks. Both may be nil.
	Hub    *Hub
	Pushed func(number int) bool
	// Heard is called before a request is answered. It may be nil.
	Heard func(Poll)
}

// A Publisher serves feeds with ETags. Each starts with a full window.
type Publisher struct {
	plan           Plan
	site           rig.Site
	added, rebuilt []atomic.Int64 // by feed
	sent           atomic.Int64
}

// Publish starts a publisher.
func Publish(r *rig.Rig, plan Plan) (p *Publisher, err error) {
	p = &Publisher{plan: plan, added: make([]atomic.Int64, plan.Feeds), rebuilt: make([]atomic.Int64, plan.Feeds)}
	started := make(chan struct{})
	defer close(started)
	p.site, err = r.Serve(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		<-started
		p.serve(w, request)
	}))
	return p, err
}

// Host returns a feed's host.
func (p *Publisher) Host(feed int) Host { return Host(p.site.Address(feed % p.plan.Hosts)) }

// URL returns a feed's address.
func (p *Publisher) URL(feed int) string {
	return fmt.Sprintf("http://%s/%d", p.Host(feed), feed)
}

// Feed returns what makes a feed's documents.
func (p *Publisher) Feed(number int) synth.Feed {
	feed := p.plan.Shape(number)
	if p.plan.Hub != nil && (p.plan.Pushed == nil || p.plan.Pushed(number)) {
		feed.Hub = p.plan.Hub.url
		feed.Self = p.URL(number)
	}
	return feed
}

// Sent returns the bytes of all the documents served so far.
func (p *Publisher) Sent() int64 { return p.sent.Load() }

// Post adds an entry to a feed.
func (p *Publisher) Post(feed int) { p.added[feed].Add(1) }

// Rebuild changes only the build date of a feed that has one.
func (p *Publisher) Rebuild(feed int) { p.rebuilt[feed].Add(1) }

func (p *Publisher) serve(w http.ResponseWriter, r *http.Request) {
	number, err := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/"))
	if err != nil || number < 0 || number >= p.plan.Feeds {
		http.NotFound(w, r)
		return
	}
	added := int(p.added[number].Load())
	builds := added + int(p.rebuilt[number].Load())
	tag := `"` + strconv.Itoa(builds) + `"`
	poll := Poll{number, number % p.plan.Hosts, time.Now(), r.Header.Get("If-None-Match") == tag}
	if p.plan.Heard != nil {
		p.plan.Heard(poll)
	}
	w.Header().Set("ETag", tag)
	if poll.NotModified {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	feed := p.Feed(number)
	if feed.Builds > 0 {
		feed.Builds += builds
	}
	document := feed.Document(feed.Window + added)
	w.Header().Set("Content-Type", "application/rss+xml")
	w.Header().Set("Content-Length", strconv.Itoa(len(document)))
	p.sent.Add(int64(len(document)))
	_, _ = w.Write(document) // the daemon may have been killed
}
