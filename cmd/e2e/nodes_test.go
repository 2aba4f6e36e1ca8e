//go:build unix

package e2e

import (
	"bytes"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"feedweir/store/postgres/postgrestest"
)

func TestManyNodes(t *testing.T) {
	t.Parallel()
	server := postgrestest.Start(t)
	for name, test := range map[string]func(t *testing.T, database string){
		"make one request and give one ETag": nodesActAsOne,
		"share logins and keys":              nodesShareLoginsAndKeys,
		"take over from the killed":          thirdNodeTakesOver,
		"ignore one that wakes too late":     lateNodeCannotOverwrite,
		"need no query for a warm read":      func(t *testing.T, database string) { warmReadsCostNoQuery(t, server.Link(t, database)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, server.NewStore(t))
		})
	}
}

func nodesActAsOne(t *testing.T, database string) {
	c, publisher := newCluster(t, "--database", database), newOrigin(t)
	nodes := []*node{c.add(), c.add(), c.add()}
	url := publisher.publish("/feed", atomFeed("", 1))
	replies := make([]reply, 90)
	var readers sync.WaitGroup
	for i := range replies {
		readers.Go(func() { replies[i], _ = trySend(http.MethodGet, nodes[i%3].url+"/feed/"+url, "") })
	}
	readers.Wait()
	expectOneEdition(t, replies)
	if asked := publisher.asked("/feed"); len(asked) != 1 {
		t.Errorf("the publisher got %d requests, want 1", len(asked))
	}

	feed := c.pushedFeed()
	subscriber := c.subscribe(feed.path)
	for i, n := range nodes {
		entry := i + 2
		if status := feed.pushTo(n, entry); status != http.StatusOK {
			t.Fatalf("the push got %d", status)
		}
		replies := make([]reply, len(nodes))
		for i, n := range nodes {
			replies[i] = n.awaitText(feed.path, entryID(entry))
		}
		expectOneEdition(t, replies)
		subscriber.awaitEntry(entry)
	}
}

func nodesShareLoginsAndKeys(t *testing.T, database string) {
	flags := []string{"--database", database, "--admin-password", adminPassword, "--access=key"}
	a, b := startNode(t, flags...), startNode(t, flags...)
	form := url.Values{"password": {adminPassword}}.Encode()
	login := send(t, http.MethodPost, a.url+"/admin/login", form, "Content-Type", "application/x-www-form-urlencoded")
	cookie, _, _ := strings.Cut(login.header.Get("Set-Cookie"), ";")
	b.get("/admin/", "Cookie", cookie).want(t, http.StatusOK)

	made := decodeReply[struct{ ID, Key string }](t, a.api(http.MethodPost, "/keys", `{"name": "phone"}`).want(t, http.StatusCreated))
	path := "/k/" + made.Key + "/feed/" + newOrigin(t).publish("/feed", atomFeed("", 1))
	b.get(path).want(t, http.StatusOK)
	a.api(http.MethodDelete, "/keys/"+made.ID, "")
	eventually(t, "the other node refuses the key", func() bool { return b.get(path).status == http.StatusUnauthorized })
}

func expectOneEdition(t *testing.T, replies []reply) {
	t.Helper()
	first := replies[0]
	for _, r := range replies {
		if etag := r.want(t, http.StatusOK).header.Get("ETag"); etag == "" || etag != first.header.Get("ETag") || r.body != first.body {
			t.Fatalf("the ETags %q and %q, or their bodies, differ", etag, first.header.Get("ETag"))
		}
	}
}

// hangOnce makes a feed's next poll hang until release is closed or its node
// dies, and then get a document. Later polls get another. It returns once that poll has come.
func hangOnce(o *origin, release <-chan struct{}, hung, later string) {
	var came atomic.Bool
	var hangs changes
	o.handle("/feed", func(w http.ResponseWriter, r *http.Request) {
		if came.Swap(true) {
			serveDocument(later)(w, r)
			return
		}
		hangs.announce()
		select {
		case <-release:
			serveDocument(hung)(w, r)
		case <-r.Context().Done():
		}
	})
	hangs.until(o.t, "a poll hangs", came.Load)
}

func thirdNodeTakesOver(t *testing.T, database string) {
	const floor = 400 * time.Millisecond
	c := newCluster(t, "--database", database, "--min-interval", floor.String(), "--max-interval", floor.String(), "--fetch-timeout=2m")
	doomed := []*node{c.add(), c.add()}
	publishers, paths := make([]*origin, 6), make([]string, 6)
	for i := range publishers {
		publishers[i] = newOrigin(t)
		paths[i] = doomed[i%2].read(publishers[i].publish("/feed", atomFeed("", 1))).canonical()
	}

	// The two are killed holding a poll and a delivery, as the third starts only after they took those.
	subscriber := c.subscribe(paths[0])
	subscriber.behave(false, neverAnswer)
	publishers[0].publish("/feed", atomFeed("", 2, 1))
	subscriber.awaitEntry(2)
	hangOnce(publishers[1], nil, "", atomFeed("", 1))
	survivor := c.add()
	publishers[2].awaitPolls("/feed", 3)
	stalled := len(subscriber.posts.all())
	for _, n := range doomed {
		c.kill(n)
	}
	subscriber.behave(false, nil)

	for _, publisher := range publishers[1:] {
		publisher.publish("/feed", atomFeed("", 3, 1))
	}
	for _, path := range paths[1:] {
		survivor.awaitText(path, entryID(3))
	}
	if again := subscriber.posts.await(stalled + 1); !strings.Contains(again.body, entryID(2)) {
		t.Error("the delivery that was taken over lacks its entry")
	}
	for _, publisher := range publishers {
		expectFloor(t, publisher, floor)
	}
}

func expectFloor(t *testing.T, publisher *origin, floor time.Duration) {
	t.Helper()
	asked := publisher.asked("/feed")
	for i := 1; i < len(asked); i++ {
		if gap := asked[i].at.Sub(asked[i-1].at); gap < floor {
			t.Errorf("poll %d of %d came %v after the one before", i+1, len(asked), gap)
		}
	}
}

func lateNodeCannotOverwrite(t *testing.T, database string) {
	flags := quickPolls("--database", database, "--fetch-timeout=2m")
	sleeper, publisher := startNode(t, flags...), newOrigin(t)
	path := sleeper.read(publisher.publish("/feed", atomFeed("", 1))).canonical()
	release := make(chan struct{})
	hangOnce(publisher, release, atomFeed("", 2, 1), atomFeed("", 3, 1))
	signal := func(s syscall.Signal) {
		if err := sleeper.process.Signal(s); err != nil {
			t.Fatal(err)
		}
	}
	signal(syscall.SIGSTOP)
	other := startNode(t, flags...)
	newer := other.awaitText(path, entryID(3))

	close(release)
	signal(syscall.SIGCONT)
	sleeper.awaitLog("poll superseded")
	expectOneEdition(t, []reply{newer, sleeper.awaitText(path, entryID(3)), other.get(path)})
	expectFloor(t, publisher, 250*time.Millisecond)
}

func warmReadsCostNoQuery(t *testing.T, link *postgrestest.Link) {
	n, url := startNode(t, "--database", link.URL), newOrigin(t).publish("/feed", atomFeed("", 1))
	first := n.read(url)
	n.read(url)
	// However a read finds its feed, a query for it has the feed's id.
	id := []byte(strings.TrimPrefix(first.canonical(), "/f/"))
	var sent atomic.Int64
	link.Tap(func(p postgrestest.Packet) bool {
		if p.ToServer && bytes.Contains(p.Bytes, id) {
			sent.Add(1)
		}
		return true
	})
	const rounds = 40
	for range rounds {
		n.read(url)
		n.get(first.canonical(), "If-None-Match", first.header.Get("ETag")).want(t, http.StatusNotModified)
	}
	// Noting that the feed has a reader takes a few, however often that reads.
	if sent.Load() >= rounds/2 {
		t.Errorf("%d reads sent the database %d messages", 2*rounds, sent.Load())
	}
}

func TestACrashOfPostgreSQLLosesNothingThatWasAcknowledged(t *testing.T) {
	t.Parallel()
	server := postgrestest.Start(t)
	c := newCluster(t, "--database", server.NewStore(t))
	nodes := []*node{c.add(), c.add(), c.add()}
	still, busy := c.pushedFeed(), []*pushedFeed{c.pushedFeed(), c.pushedFeed(), c.pushedFeed()}
	subscriber := c.subscribe(busy[0].path)
	held := nodes[0].get(still.path)
	expectOneEdition(t, []reply{held, nodes[1].get(still.path), nodes[2].get(still.path)})

	// Each hub goes on to its next entry only when one is acknowledged, and never repeats that.
	const last = 60
	var acknowledged, refused atomic.Int64
	var answers changes
	var hubs sync.WaitGroup
	t.Cleanup(hubs.Wait)
	for _, feed := range busy {
		hubs.Go(func() {
			for entry, try := 2, 0; entry <= last && t.Context().Err() == nil; try++ {
				if feed.pushTo(nodes[try%3], entry) == http.StatusOK {
					entry++
					acknowledged.Add(1)
				} else {
					refused.Add(1)
					time.Sleep(20 * time.Millisecond)
				}
				answers.announce()
			}
		})
	}
	answers.until(t, "pushes flow", func() bool { return acknowledged.Load() >= 15 })
	server.Crash(t)
	answers.until(t, "the crash interrupts them", func() bool { return refused.Load() > 0 })
	for _, n := range nodes {
		expectOneEdition(t, []reply{held, n.get(still.path)})
		n.get("/readyz").want(t, http.StatusServiceUnavailable)
		if status := still.pushTo(n, 2); status < http.StatusInternalServerError {
			t.Errorf("a push got %d while the database was away", status)
		}
	}

	server.Resume(t)
	answers.until(t, "every push is taken", func() bool { return acknowledged.Load() == int64(len(busy)*(last-1)) })
	for _, feed := range busy {
		for _, n := range nodes {
			expectEntries(t, n.awaitText(feed.path, entryID(last)), 1, last)
		}
	}
	subscriber.awaitEntry(last)
	if log := nodes[0].log.String(); strings.Contains(log, postgrestest.Password) || strings.Count(log, "the database is back") != 1 {
		t.Error("the log shows the password, or does not tell of the recovery once")
	}
}

func expectEntries(t *testing.T, r reply, first, last int) {
	t.Helper()
	for entry := first; entry <= last; entry++ {
		if !strings.Contains(r.body, entryID(entry)) {
			t.Errorf("entry %d is missing", entry)
		}
	}
}
