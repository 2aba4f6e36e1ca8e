package poller

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"testing"
	"time"

	"feedweir/poller/upstream"
	"feedweir/store/feeds"
)

// oneSite sends every request to a test's site, with the host that it named as the path.
type oneSite struct {
	Fetcher
	site *site
}

func (o oneSite) Fetch(ctx context.Context, request upstream.Request) upstream.Reply {
	named := request.URL
	request.URL = o.site.url + "/" + url.PathEscape(feeds.HostOf(named))
	reply := o.Fetcher.Fetch(ctx, request)
	reply.URL = named
	return reply
}

func providerRig(t *testing.T) (*rig, *site) {
	r := newRig(t, func(c *Config) { c.HostGap = 20 * time.Second })
	s := r.newSite(reply(200, rss("", 1)))
	r.fetcher = oneSite{r.fetcher, s}
	return r, s
}

func TestTheSubdomainsOfAProviderShareItsGap(t *testing.T) {
	r, s := providerRig(t)
	var ids []string
	for i := range 20 {
		ids = append(ids, r.enrol(fmt.Sprintf("http://blog%02d.service.example/rss", i)))
	}
	r.runUntil(time.Minute)
	_, err := r.FetchNow(t.Context(), ids[19])
	r.must(err)
	r.runUntil(8 * time.Minute)
	visits := s.take()
	if len(visits) != 20 || visits[3].path != "/blog19.service.example" {
		t.Fatalf("%d requests, and a person waited for the fourth: %v", len(visits), visits)
	}
	for i := 1; i < len(visits); i++ {
		if gap := visits[i].at - visits[i-1].at; gap < 20*time.Second {
			t.Errorf("request %d came %v after the last", i, gap)
		}
	}
}

func TestA429PausesAProviderUntilItIsLifted(t *testing.T) {
	r, s := providerRig(t)
	s.answer(reply(429, "", "Retry-After", "7200"))
	r.enrol("http://a.service.example/rss")
	r.runUntil(time.Minute)
	s.answer(reply(200, rss("", 1)))
	siblings := []string{r.enrol("http://b.service.example/rss"), r.enrol("http://c.service.example/rss")}
	stranger := r.enrol("http://b.other.example/rss")
	r.runUntil(time.Hour)
	if r.entries(siblings[0])+r.entries(siblings[1]) != 0 || r.entries(stranger) != 1 {
		t.Fatalf("requests: %v", s.take())
	}
	_, _, err := r.FetchPage(t.Context(), "http://d.service.example/", feeds.Request{}, 100)
	if failure, ok := errors.AsType[*feeds.Failure](err); !ok || failure.Cause != feeds.CauseRateLimited {
		t.Errorf("a page: %v", err)
	}
	r.must(r.store.Feeds.ResumeHost(t.Context(), "b.service.example"))
	r.runUntil(time.Hour + 5*time.Minute)
	if r.entries(siblings[0])+r.entries(siblings[1]) != 2 {
		t.Errorf("after the pause was lifted: %v", s.take())
	}
}

func TestSeveralNodesKeepToAProvidersGap(t *testing.T) {
	c := newCluster(t, 3)
	s := c.newSite(reply(200, rss("", 1)))
	for _, node := range c.pollers {
		node.fetcher = oneSite{node.fetcher, s}
		node.config.HostGap = 20 * time.Second
	}
	for i := range 12 {
		c.enrol(fmt.Sprintf("http://blog%d.service.example/rss", i))
	}
	for range 12 {
		var nodes sync.WaitGroup
		for _, node := range c.pollers {
			nodes.Go(func() {
				claims, err := node.claim(t.Context(), 2)
				if err != nil {
					t.Error(err)
				}
				for _, claim := range claims {
					node.poll(t.Context(), claim)
				}
			})
		}
		nodes.Wait()
		c.loopUntil(c.now().Add(20 * time.Second))
		c.wantRequests(s, 1)
		c.clock.Add(int64(time.Second))
	}
}
