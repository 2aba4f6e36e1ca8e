package e2e

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"feedweir/store"
	"feedweir/store/push"
)

// These tests script the ways in which real hubs deviate while they subscribe us.

func TestAnOldHubVerifiesInsideThePost(t *testing.T) {
	t.Parallel()
	for _, late := range []int{http.StatusNoContent, http.StatusAccepted, http.StatusConflict} {
		t.Run(http.StatusText(late), func(t *testing.T) {
			t.Parallel()
			f := newPushedFeed(t, startPublic(t), func(w http.ResponseWriter, r hubRequest) {
				if !r.Has("hub.verify") || r.Has("hub.lease_seconds") || len(r.Get("hub.secret")) < 32 {
					t.Errorf("got %v, want hub.verify, a secret and no lease", r.Values)
				}
				r.verify()
				w.WriteHeader(late)
			})
			f.node.awaitLog("a hub answered")
			f.node.awaitLog("planned a renewal")
			if sub := f.node.subscription(f.path); sub.State != push.SubscriptionActive || sub.Problem != "" || time.Until(sub.NextAttempt) < 11*time.Hour {
				t.Errorf("after the late answer the subscription is %+v, want it active and left alone", sub)
			}
		})
	}
}

func TestOddLeasesAndUnaskedVerifications(t *testing.T) {
	t.Parallel()
	f := newVerifiedFeed(t)
	for stated, want := range map[string]time.Duration{
		"432000": 5 * 24 * time.Hour, "315360000": 30 * 24 * time.Hour, "0": 12 * time.Hour, "": 12 * time.Hour, "soon": 12 * time.Hour,
	} {
		f.verifyAndWait("hub.lease_seconds", stated)
		sub := f.node.subscription(f.path)
		if renewal := time.Until(sub.NextAttempt); (want-time.Until(sub.Until)).Abs() > patience || renewal < want/2-patience || renewal > want*4/5 {
			t.Errorf("a lease of %q gave %+v, want %v and a renewal at 50 to 80%% of it", stated, sub, want)
		}
	}
	f.hub.wantCount(1)
}

func TestARenewalThatMeets503WaitsAndKeepsTheOldLease(t *testing.T) {
	slow(t)
	t.Parallel()
	const pause = 7 * time.Second // more than the first back-off
	f := newPushedFeed(t, startPublic(t), func(w http.ResponseWriter, r hubRequest) {
		if r.number == 2 {
			w.Header().Set("Retry-After", fmt.Sprint(pause.Seconds()))
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	f.asked.verify()
	f.node.skipToNextAttempt(f.path)
	renewal := f.hub.await(2)
	f.node.awaitLog("could not subscribe")
	f.push(2)
	f.node.read(f.publisher.publish("/other", atomFeed(webSubLinks(f.publisher.url+"/other", f.hub.url), 1)))

	for _, later := range []hubRequest{f.hub.await(3), f.hub.await(4)} {
		if waited := later.verify().at.Sub(renewal.at); waited < pause {
			t.Errorf("the hub was asked for %s after %v, want %v", later.Get("hub.topic"), waited, pause)
		}
	}
	if renewal.Get("hub.callback") == f.asked.Get("hub.callback") || renewal.Get("hub.secret") == f.asked.Get("hub.secret") {
		t.Error("the renewal kept the callback or the secret")
	}
	f.push(3)
	renewal.push(atomFeed("", 4, 3)).want(t, http.StatusOK)
	f.wantEntries(4, 3, 2, 1)
}

func TestAShortLeaseIsRenewedUnaided(t *testing.T) {
	t.Parallel()
	f := newPushedFeed(t, startPublic(t), nil)
	f.asked.verify("hub.lease_seconds", "2")
	f.asked = f.hub.await(2).verify()
	f.push(2)
	f.wantEntries(2, 1)
}

// skipToNextAttempt stands in for the passing of time, up to a subscription's next step.
func (n *node) skipToNextAttempt(feed string) {
	n.t.Helper()
	n.whileDown(func(s *store.Store) {
		err := s.Push.ChangeSubscription(n.t.Context(), path.Base(feed), func(e push.SubscriptionEdit) error {
			e.Attempt.At = e.Now
			return nil
		})
		if err != nil {
			n.t.Fatal(err)
		}
	})
}

func TestA202ThatIsNeverVerifiedTimesOut(t *testing.T) {
	t.Parallel()
	f := newPushedFeed(t, startPublic(t), nil)
	f.node.awaitLog("a hub answered")
	f.node.skipToNextAttempt(f.path)
	f.node.awaitLog("could not subscribe")
	if sub := f.node.subscription(f.path); sub.State != push.SubscriptionFailing || !strings.Contains(sub.Problem, "--public-url") {
		t.Errorf("got %+v, want it failing, with a hint at --public-url", sub)
	}
	f.asked.verify() // late is better than never
}

func TestHubsAreTriedOneAtATime(t *testing.T) {
	t.Parallel()
	n, publisher := startPublic(t, quickPolls()...), newOrigin(t)
	refusing := newHub(publisher, "/refusing", func(w http.ResponseWriter, _ hubRequest) { w.WriteHeader(http.StatusBadRequest) })
	denying := newHub(publisher, "/denying", nil)
	last := newHub(publisher, "/last", func(w http.ResponseWriter, r hubRequest) {
		http.Error(w, "Cannot fetch\nthe topic for "+r.Get("hub.secret"), http.StatusUnprocessableEntity)
	})
	feed := n.read(publisher.publish("/feed", atomFeed(webSubLinks(publisher.url+"/feed", refusing.url, denying.url, last.url), 1))).canonical()

	asked := denying.await(1).verify()
	publisher.awaitPolls("/feed", 2)
	last.wantCount(0)
	asked.call("hub.mode", "denied", "hub.challenge", "").want(t, http.StatusOK)
	asked.push(atomFeed("", 2)).want(t, http.StatusGone)
	if callback := last.await(1).Get("hub.callback"); callback == asked.Get("hub.callback") || callback == refusing.await(1).Get("hub.callback") {
		t.Error("two hubs were given one callback")
	}

	eventually(t, "all three have answered", func() bool { return strings.Count(n.log.String(), "a hub answered") == 3 })
	const want = "The hub answered 422 Unprocessable Entity: “Cannot fetch the topic for …”"
	if sub := n.subscription(feed); sub.State != push.SubscriptionRefused || sub.Problem != want || time.Until(sub.NextAttempt) < time.Hour {
		t.Errorf("got %+v, want a long back-off and the problem %q", sub, want)
	}
	publisher.awaitPolls("/feed", 2)
	refusing.wantCount(1)
}

func TestTheTopicIsNeverNormalised(t *testing.T) {
	t.Parallel()
	n, publisher := startPublic(t, quickPolls()...), newOrigin(t)
	hub := newHub(publisher, "/hub", nil)
	self := strings.Replace(publisher.url, "http:", "https:", 1) + "//%7Eblog/../Feed/?b=2&a=%2f"
	n.read(publisher.publish("/feed", atomFeed(webSubLinks(self, hub.url), 1)))
	asked := hub.await(1)
	if topic := asked.Get("hub.topic"); topic != self {
		t.Errorf("the topic is %s, want %s", topic, self)
	}
	asked.verify()
	publisher.awaitPolls("/feed", 2) // at the address that the reader gave
}

func TestNoHubIsAskedWithoutAPublicURL(t *testing.T) {
	t.Parallel()
	n, publisher := startNode(t, quickPolls()...), newOrigin(t)
	hub := newHub(publisher, "/hub", nil)
	n.read(publisher.publish("/feed", atomFeed(webSubLinks(publisher.url+"/feed", hub.url), 1)))
	publisher.awaitPolls("/feed", 3)
	hub.wantCount(0)
	n.askHub().want(t, http.StatusNotFound)

	n.flags = append(n.flags, "--public-url", n.url)
	n.restart()
	hub.await(1).verify()
}

// The publisher doubles as the daemon's outbound proxy here, so that it can
// stand in for the ports 80 and 443 without anything connecting to them.
func TestTheSecretGoesByHTTPSWhereItCan(t *testing.T) {
	publisher := newOrigin(t)
	secure := httptest.NewTLSServer(publisher)
	t.Cleanup(secure.Close)
	authority := filepath.Join(t.TempDir(), "authority.pem")
	if err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SSL_CERT_FILE", authority)
	publisher.handle("", tunnelTo(t, secure.Listener.Addr().String()))
	n := startPublic(t, "--outbound-proxy", publisher.url)
	follow := func(name, hub string) string {
		return n.read(publisher.publish("/"+name+".xml", atomFeed(webSubLinks(publisher.url+"/"+name, hub), 1))).canonical()
	}

	both := newHub(publisher, "/both", nil)
	if follow("both", "http://127.0.0.1/both"); !both.await(1).secure {
		t.Error("a hub that also speaks https was asked by http")
	}

	plain := newHub(publisher, "/plain", func(w http.ResponseWriter, r hubRequest) {
		if r.secure {
			w.WriteHeader(http.StatusNotFound) // some other site has the port
		}
	})
	if follow("plain", "http://127.0.0.1/plain"); plain.await(2).secure || plain.await(2).Get("hub.secret") == "" {
		t.Error("an http-only hub was not asked by http, with a secret")
	}

	below := newHub(publisher, "/below", nil)
	publisher.handle("/down", http.RedirectHandler(below.url, http.StatusTemporaryRedirect).ServeHTTP)
	feed := follow("down", "https://127.0.0.1/down")
	n.awaitLog("could not subscribe")
	if sub := n.subscription(feed); !strings.Contains(sub.Problem, "from https to http") {
		t.Errorf("got %+v, want the redirect refused", sub)
	}
	below.wantCount(0)
	both.wantCount(1)
}

// tunnelTo answers any CONNECT with a tunnel to one address.
func tunnelTo(t *testing.T, address string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		far, err1 := net.Dial("tcp", address)
		near, _, err2 := http.NewResponseController(w).Hijack()
		if err := errors.Join(err1, err2); err != nil {
			t.Error(err)
			return
		}
		defer near.Close()
		fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			defer far.Close()
			_, _ = io.Copy(far, near) // either end may hang up
		}()
		_, _ = io.Copy(near, far)
	}
}
