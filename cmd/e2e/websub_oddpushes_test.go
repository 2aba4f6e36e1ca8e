package e2e

import (
	"bufio"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"hash"
	"net"
	"net/http"
	"path"
	"strings"
	"testing"
	"time"

	"feedweir/store"
	"feedweir/store/feeds"
)

// These tests script the ways in which real hubs deviate when they push.

// startQuiet returns a feed that is polled only when a push gives cause, and then within a second.
func startQuiet(t *testing.T, flags ...string) *pushedFeed {
	t.Helper()
	f := newVerifiedFeed(t, append(flags, "--min-interval=1s", "--strategy=fixed")...)
	f.push(2) // which proves the hub
	f.publish(2, 1)
	return f
}

func TestEverySignatureMethodAndLabelIsTaken(t *testing.T) {
	t.Parallel()
	f := newVerifiedFeed(t)
	for i, c := range []struct {
		method string
		digest func() hash.Hash
		header []string
	}{
		{"sha1", sha1.New, nil},
		{"sha256", sha256.New, []string{"Content-Type", "application/rss+xml; charset=utf8"}},
		{"sha384", sha512.New384, []string{"Link", `<https://other.example/>; rel="self"`}},
		{"SHA512", sha512.New, []string{"Content-Type", "application/x-www-form-urlencoded"}},
	} {
		body := strings.Replace(atomFeed("", i+2), "The text", "Thé text", 1)
		f.asked.post(body, append(c.header, "X-Hub-Signature", signature(c.method, c.digest, f.asked.Get("hub.secret"), body))...).want(t, http.StatusOK)
	}
	f.wantEntries(5, 4, 3, 2, 1)
	if got := strings.Count(f.node.get(f.path).body, "Thé text"); got != 4 {
		t.Errorf("%d entries kept their text, want 4", got)
	}
}

func TestAPartialPushMergesAndARepeatIsHarmless(t *testing.T) {
	t.Parallel()
	f := newVerifiedFeed(t)
	const extension = `<x:mood xmlns:x="urn:x"><![CDATA[<calm>]]></x:mood></entry>`
	push := strings.Replace(atomFeed("", 2), "</entry>", extension, 1)
	f.asked.push(push).want(t, http.StatusOK)
	served := f.node.get(f.path)
	if wantEntriesIn(t, served.body, 2, 1); !strings.Contains(served.body, extension) {
		t.Errorf("the publisher's bytes were changed:\n%s", served.body)
	}
	f.asked.push(push).want(t, http.StatusOK)
	f.node.get(f.path, "If-None-Match", served.header.Get("ETag")).want(t, http.StatusNotModified)
}

func TestAPushThatIsNoUseCausesAFetch(t *testing.T) {
	t.Parallel()
	for name, body := range map[string]string{
		"empty":                   "",
		"a status only":           atomFeed(`<status xmlns="http://superfeedr.com/xmpp-pubsub-ext"><http code="500"/></status>`),
		"unreadable":              "\x00\x01 not a feed",
		"another format":          rssFeed("", 9),
		"an id that was made up":  strings.Replace(atomFeed("", 2), entryID(2), entryID(9), 1),
		"damaged gzip":            string(gzipped(atomFeed("", 9))[:40]),
		"too large once unpacked": string(gzipped(atomFeed(strings.Repeat(" ", 2<<20), 9))),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := startQuiet(t, "--max-feed-size=1MiB")
			f.publish(3, 2, 1)
			status := http.StatusOK
			if name == "too large once unpacked" {
				status = http.StatusRequestEntityTooLarge
			}
			f.asked.push(body).want(t, status)
			wantEntriesIn(t, f.node.awaitText(f.path, entryID(3)).body, 3, 2, 1)
		})
	}
}

func TestThinPingsCoalesceAndLookAgain(t *testing.T) {
	t.Parallel()
	f := startQuiet(t)
	before, began := len(f.publisher.asked("/feed")), time.Now()
	for range 50 {
		f.asked.push("").want(t, http.StatusOK)
	}
	// The origin's cache lags, so the fetch finds nothing, and a later one must.
	eventually(t, "the ping causes a fetch", func() bool { return len(f.publisher.asked("/feed")) > before })
	f.publish(3, 2, 1)
	f.node.awaitText(f.path, entryID(3))
	if polls, allowed := len(f.publisher.asked("/feed"))-before, 2+int(time.Since(began).Seconds()); polls > allowed {
		t.Errorf("50 pings caused %d polls, want %d at most", polls, allowed)
	}
}

func TestALaggingPollKeepsAPushedEntry(t *testing.T) {
	t.Parallel()
	f := newVerifiedFeed(t, quickPolls()...)
	f.push(3)
	f.publish(2, 1)
	f.node.awaitText(f.path, entryID(2))
	f.publisher.awaitPolls("/feed", 5)
	f.wantEntries(3, 2, 1)
}

func TestPollingSlowsOnlyWhilePushesWork(t *testing.T) {
	t.Parallel()
	f := newVerifiedFeed(t, "--strategy=fixed")
	// skipTo stands in for the hours until a poll. It reports whether the poll
	// comes due by that, and if so, waits until it has been made and stored.
	skipTo := func(poll func(*feeds.PollState) *time.Time) (due bool) {
		before := len(f.publisher.asked("/feed"))
		f.node.whileDown(func(s *store.Store) {
			feed, err := s.Feeds.Update(t.Context(), path.Base(f.path), func(feed *feeds.Feed, _ *feeds.Journal) error {
				*poll(&feed.Poll) = s.Now()
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
			next, _ := feed.NextPoll()
			due = !next.After(s.Now())
		})
		if due {
			eventually(t, "the poll is stored", func() bool { return strings.Count(f.node.log.String(), "msg=polled") > before })
		}
		return due
	}
	planned := func(p *feeds.PollState) *time.Time { return &p.Planned }
	safety := func(p *feeds.PollState) *time.Time { return &p.Safety }

	if !skipTo(planned) {
		t.Error("a hub that had only verified already stopped the polls")
	}
	f.push(2)
	if skipTo(planned) {
		t.Error("a feed that is pushed was polled as usual")
	}
	f.publish(3, 2, 1)
	if !skipTo(safety) {
		t.Error("there was no safety poll")
	}
	if !skipTo(planned) {
		t.Error("polling did not resume after it found what no push had brought")
	}
}

func TestYouTubesStubsAndTombstones(t *testing.T) {
	t.Parallel()
	f := newPushedFeed(t, startPublic(t), nil)
	f.asked.verify()
	f.push(2)
	stub := fmt.Sprintf(`<feed xmlns="http://www.w3.org/2005/Atom"><title>YouTube video feed</title><entry><id>%s</id></entry></feed>`, entryID(1))
	f.asked.push(stub).want(t, http.StatusOK)
	if body := f.node.get(f.path).body; !strings.Contains(body, "The text of note 1") || strings.Contains(body, "YouTube video feed") {
		t.Errorf("a stub replaced a fuller entry, or the feed's title:\n%s", body)
	}

	tombstone := fmt.Sprintf(`<at:deleted-entry xmlns:at="http://purl.org/atompub/tombstones/1.0" ref=%q when="2024-02-01T00:00:00Z"/>`, entryID(2))
	f.asked.push(atomFeed(tombstone)).want(t, http.StatusOK)
	f.wantEntries(1)
}

func TestLargePushes(t *testing.T) {
	t.Parallel()
	f := newVerifiedFeed(t, "--max-feed-size=1MiB")
	padding := strings.Repeat(" ", 600<<10)
	f.asked.push(atomFeed(padding, 2)).want(t, http.StatusOK)
	f.asked.push(string(gzipped(atomFeed(padding, 3))), "Content-Encoding", "gzip").want(t, http.StatusOK)
	f.wantEntries(3, 2, 1)

	// None of these bodies is ever sent, so each refusal comes of the headers alone.
	callback := strings.TrimPrefix(f.asked.Get("hub.callback"), f.node.url)
	for head, want := range map[string]int{
		"/websub/unknown HTTP/1.1\r\nX-Hub-Signature: sha1=00": http.StatusGone,
		callback + " HTTP/1.1":                                 http.StatusForbidden,
		callback + " HTTP/1.1\r\nX-Hub-Signature: sha1=00":     http.StatusRequestEntityTooLarge,
	} {
		conn, err := net.Dial("tcp", f.node.address)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		fmt.Fprintf(conn, "POST %s\r\nHost: x\r\nContent-Length: 2000000\r\n\r\n", head)
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		if err != nil {
			t.Fatal(err)
		}
		if response.Body.Close(); response.StatusCode != want {
			t.Errorf("got %d, want %d", response.StatusCode, want)
		}
	}
}
