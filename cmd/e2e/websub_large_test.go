package e2e

import (
	"net/http"
	"regexp"
	"strings"
	"testing"
)

// freshRSSLimit is where FreshRSS cuts a delivery off.
const freshRSSLimit = 3 << 20

func descending(from, to int) (entries []int) {
	for n := from; n >= to; n-- {
		entries = append(entries, n)
	}
	return entries
}

func TestASubscriberThatWasAwayGetsEveryEntry(t *testing.T) {
	t.Parallel()
	slow(t)
	const last, step = 20_001, 1000
	f := newVerifiedFeed(t)
	reader := f.subscribe("away")
	reader.behave(false, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	for n := 1; n < last; n += step {
		f.push(descending(n+step, n+1)...)
	}
	refused := len(reader.posts.all())
	reader.behave(false, nil)
	reader.ask(f.node, "subscribe", f.path) // which ends its back-off

	got, ids := map[string]bool{}, regexp.MustCompile(`urn:test:entry:\d+\.`)
	for number := refused + 1; len(got) < last-1; number++ {
		body := reader.posts.await(number).body
		if len(body) > freshRSSLimit {
			t.Fatalf("a delivery has %d bytes", len(body))
		}
		for _, id := range ids.FindAllString(body, -1) {
			got[id] = true
		}
		delete(got, entryID(1)) // which it had before
	}
}

func TestALargeFeedIsDeliveredAsWhatChanged(t *testing.T) {
	t.Parallel()
	n, publisher := startPublic(t, quickPolls()...), newOrigin(t)
	large := func(entries ...int) string {
		return strings.ReplaceAll(atomFeed("", entries...), "The text of", strings.Repeat("word ", 20_000))
	}
	f := &pushedFeed{publisher: publisher, node: n, path: n.read(publisher.publish("/feed", large(descending(40, 1)...))).canonical()}
	reader := newReader(publisher, "/reader")
	reader.ask(n, "subscribe", f.path)
	publisher.publish("/feed", strings.Replace(large(descending(41, 1)...), "Note 7<", "Note seven<", 1))
	body := reader.awaitEntry(41).body
	wantEntriesIn(t, body, 41, 7)
	if !strings.Contains(body, n.url+f.path+`"`) || !strings.Contains(body, n.url+`/hub"`) {
		t.Errorf("the delivery lacks our links: %.500s", body)
	}
}
