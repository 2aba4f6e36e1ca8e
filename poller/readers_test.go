package poller

import (
	"bytes"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"feedweir/poller/replay"
	"feedweir/poller/schedule"
	"feedweir/proxy"
	"feedweir/store"
	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/postgres"
	"feedweir/store/postgres/postgrestest"
	"feedweir/store/push"
	"feedweir/store/views"
)

// A cluster is one or more nodes, each with a real poller and proxy, on a rig's clock.
type cluster struct {
	*rig
	pollers []*Poller
	proxies []*proxy.Proxy
	heard   []<-chan struct{}
	steps   int
}

type noFront struct{}

func (noFront) Client(*http.Request) netip.Addr { return netip.Addr{} }
func (noFront) Origin(*http.Request) string     { return "http://feedweir.test" }

// newCluster has one node on the embedded store, or several on PostgreSQL.
func newCluster(t *testing.T, nodes int) *cluster {
	c := &cluster{rig: newRig(t, func(c *Config) { c.Policy.Strategy = schedule.Auto })}
	c.pollers = []*Poller{c.Poller}
	if nodes > 1 {
		url := postgrestest.Start(t).NewStore(t)
		c.pollers = nil
		for range nodes {
			s, err := postgres.Open(t.Context(), url, store.Options{Now: c.now})
			c.must(err)
			t.Cleanup(func() { s.Close() })
			c.pollers = append(c.pollers, New(s, c.fetcher, c.config, c.log))
		}
		c.Poller = c.pollers[0]
	}
	for _, node := range c.pollers {
		p := proxy.New(node.store, proxy.Config{CacheSize: 8 << 20, Front: noFront{}}, slog.New(slog.DiscardHandler))
		t.Cleanup(p.Close)
		heard := make(chan struct{}, 1)
		t.Cleanup(node.store.Watch(func(signal db.Signal) {
			if signal.Topic == catalog.TopicUpkeep {
				heard <- struct{}{}
			}
		}))
		c.proxies = append(c.proxies, p)
		c.heard = append(c.heard, heard)
	}
	return c
}

// settle returns once every node has heard all signals so far, by sending one more.
func (c *cluster) settle() {
	c.steps++
	_, err := c.store.Feeds.ConfigureHost(c.t.Context(), "unused.test", func(s *feeds.HostSettings) error {
		s.UserAgent = fmt.Sprint(c.steps)
		return nil
	})
	c.must(err)
	for _, heard := range c.heard {
		<-heard
	}
}

// read asks a node for a feed or view at a time, while the next node polls. It returns the body, and whether a poll was made meanwhile.
func (c *cluster) read(id string, at time.Time) (body string, polled bool) {
	c.t.Helper()
	c.loopUntil(at)
	c.settle()
	node := c.steps % len(c.proxies)
	poller := c.pollers[(node+1)%len(c.pollers)]
	response := httptest.NewRecorder()
	done := make(chan struct{})
	go func() {
		defer close(done)
		c.proxies[node].ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/f/"+id, nil))
	}()
	for {
		select {
		case <-done:
			c.proxies[node].Flush(c.t.Context())
			return response.Body.String(), polled
		case <-time.After(time.Millisecond):
		}
		claims, err := poller.claim(c.t.Context(), 1)
		c.must(err)
		for _, claim := range claims {
			polled = true
			poller.poll(c.t.Context(), claim)
		}
	}
}

// visitsEvery returns a reader's visits for some days, each up to spread after a multiple of the period.
func visitsEvery(period, spread time.Duration, days int) (times []time.Time) {
	dice := rand.New(rand.NewPCG(2, 5))
	for at := 17 * time.Minute; at < time.Duration(days)*day; at += period {
		times = append(times, epoch.Add(at+time.Duration(dice.Int64N(int64(spread)))).Truncate(time.Second))
	}
	return times
}

func TestWithAReaderThePollerMakesThePollsThatTheSimulatorPredicts(t *testing.T) {
	const days = 4
	for _, nodes := range []int{1, 3} {
		for name, visits := range map[string][]time.Time{
			"hourly": visitsEvery(time.Hour, 90*time.Second, days),
			"random": visitsEvery(5*time.Hour, 4*time.Hour, days),
		} {
			t.Run(fmt.Sprintf("%s on %d", name, nodes), func(t *testing.T) {
				t.Parallel()
				c := newCluster(t, nodes)
				traces := crowd(2, days)[1:]
				traces[0].Enrolled = epoch
				s := c.newSite(c.publish(traces))
				id := c.enrol(s.url + "/0")
				waits := 0
				for _, at := range visits {
					body, polled := c.read(id, at)
					if !polled {
						continue
					}
					waits++
					shown, _ := slices.BinarySearchFunc(traces[0].Posts, at.Add(1-traces[0].Lag), time.Time.Compare)
					if newest := fmt.Sprintf("p%d<", traces[0].Posts[shown-1].Unix()); !strings.Contains(body, newest) {
						t.Errorf("the reader waited at %v, and did not get %s", at, newest)
					}
				}
				// An hourly reader waits only until its rhythm is known, or when it comes early.
				if (name == "hourly" && waits > 4) || (name == "random" && waits < len(visits)/2) {
					t.Errorf("the reader waited for %d of %d visits", waits, len(visits))
				}

				got := []string{"feed,time"}
				for _, v := range s.take()[1:] {
					got = append(got, fmt.Sprintf("1,%d", epoch.Add(v.at).Unix()))
				}
				var predicted bytes.Buffer
				c.must(replay.Strategy(c.config.Policy).ForReader(visits).WritePolls(t.Context(), &predicted, traces))
				want := strings.Fields(predicted.String())
				if len(got) < 10 || len(got) > len(want) || !slices.Equal(got, want[:len(got)]) {
					t.Errorf("polled at\n%v, want\n%v", got, want)
				}
			})
		}
	}
}

// withRandomReader returns a feed whose poll is due, and waits for its reader.
func withRandomReader(t *testing.T) (c *cluster, s *site, id string) {
	c = newCluster(t, 1)
	s = c.newSite(c.publish(crowd(2, 9)))
	id = c.enrol(s.url + "/1")
	for _, at := range visitsEvery(5*time.Hour, 4*time.Hour, 2) {
		c.read(id, at)
	}
	opens := c.feed(id).PollsOnVisit()
	if opens.IsZero() {
		t.Fatalf("the poll does not wait for a reader: %+v", c.feed(id).Poll.Timing)
	}
	s.take()
	c.loopUntil(opens.Add(time.Minute))
	c.wantRequests(s, 0)
	return c, s, id
}

func TestAPublisherThatHangsHoldsUpOnlyTheFirstReaders(t *testing.T) {
	c, s, id := withRandomReader(t)
	release := make(chan struct{})
	s.answer(func(http.ResponseWriter, *http.Request) { <-release })
	polls := make(chan struct{})
	go func() {
		defer close(polls)
		for t.Context().Err() == nil {
			if claims, _ := c.claim(t.Context(), 1); len(claims) > 0 {
				c.poll(t.Context(), claims[0])
				return
			}
			time.Sleep(time.Millisecond)
		}
	}()
	// Every reply comes while the publisher still hangs.
	for range 20 {
		response := httptest.NewRecorder()
		c.proxies[0].ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/f/"+id, nil))
		if response.Code != http.StatusOK {
			t.Errorf("got %d", response.Code)
		}
	}
	select {
	case <-polls:
		t.Error("the readers waited until the fetch had timed out")
	default:
	}
	close(release)
	<-polls
	c.wantRequests(s, 1)
}

func TestWhatWantsEntriesPromptlyEndsTheWaitForAReader(t *testing.T) {
	subscribe := func(c *cluster, id string) {
		_, err := c.store.Feeds.Update(c.t.Context(), id, func(feed *feeds.Feed, _ *feeds.Journal) error {
			feed.Push.Subscribers++
			return nil
		})
		c.must(err)
	}
	viewOf := func(c *cluster, id string) string {
		view, err := c.store.Views.Create(c.t.Context(), views.View{Name: "v", Feeds: []string{id}})
		c.must(err)
		return view.ID
	}
	hook := func(c *cluster, ids ...string) {
		settings := push.WebhookSettings{URL: "http://hook.test/"}
		settings.Filter.Feeds = ids
		_, err := c.store.Push.CreateWebhook(c.t.Context(), settings)
		c.must(err)
	}
	for name, want := range map[string]func(c *cluster, id string){
		"a subscriber":        subscribe,
		"a view's subscriber": func(c *cluster, id string) { subscribe(c, viewOf(c, id)) },
		"a webhook":           func(c *cluster, id string) { hook(c, id) },
		"a view's webhook":    func(c *cluster, id string) { hook(c, viewOf(c, id)) },
		"urgency": func(c *cluster, id string) {
			_, err := c.Configure(c.t.Context(), id, func(s *feeds.Settings) error {
				s.Urgent = true
				return nil
			})
			c.must(err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, s, id := withRandomReader(t)
			want(c, id)
			c.must(c.store.VisitFollowed(t.Context(), day))
			c.loopUntil(c.now())
			c.wantRequests(s, 1)
			feed := c.feed(id)
			if at, reason := feed.NextPoll(); !at.Equal(feed.Poll.Planned) {
				t.Errorf("the next poll is moved too: %s", reason)
			}
		})
	}
}
