package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"feedweir/store/postgres/postgrestest"
)

func TestSomeoneElsesSubscriberReceivesAnEntry(t *testing.T) {
	t.Parallel()
	program, dir := needProgram(t, "node"), t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(filepath.Join("testdata", "subscriber"))); err != nil {
		t.Fatal(err)
	}
	install := exec.CommandContext(t.Context(), needProgram(t, "npm"), "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline")
	install.Dir = dir
	if output, err := install.CombinedOutput(); err != nil && os.Getenv("CI") != "" {
		t.Fatalf("npm ci: %v\n%s", err, output)
	} else if err != nil {
		t.Skipf("npm could not install the subscriber: %v", err)
	}

	f := newVerifiedFeed(t)
	_, port, _ := net.SplitHostPort(freeAddress(t))
	topic := f.node.url + f.path
	var output syncBuffer
	subscriber := exec.CommandContext(t.Context(), program, "subscribe.js", port, f.node.url+"/hub", topic)
	subscriber.Dir, subscriber.Stdout, subscriber.Stderr = dir, &output, &output
	if err := subscriber.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if _ = subscriber.Wait(); t.Failed() { // the context's end kills it
			t.Log(output.String())
		}
	})

	eventually(t, "it is subscribed", func() bool { return strings.Contains(output.String(), "subscribed "+topic) })
	f.push(2)
	eventually(t, "it has the entry", func() bool {
		_, received, _ := strings.Cut(output.String(), "received "+topic)
		return strings.Contains(received, entryID(2))
	})
}

func TestAnEntryTravelsThroughTwoFeedweirs(t *testing.T) {
	t.Parallel()
	first, second := newVerifiedFeed(t), startPublic(t)
	// The second reads the first through a relay, which counts its polls.
	relay := first.publisher.handle("/relay", http.RedirectHandler(first.node.url+first.path, http.StatusFound).ServeHTTP)
	feed := second.read(relay).canonical()
	second.awaitLog("msg=subscribed")
	reader := newReader(first.publisher, "/reader")
	reader.ask(second, "subscribe", feed, "hub.secret", "s")

	first.push(2)
	post := reader.awaitEntry(2)
	if wantDelivery(t, second, feed, post, "s"); strings.Contains(post.body, first.node.url) {
		t.Errorf("the delivery leads around the second feedweir:\n%s", post.body)
	}
	if polls := len(first.publisher.asked("/relay")); polls != 1 {
		t.Errorf("the second feedweir made %d polls, want only its first fetch", polls)
	}
}

func TestAKillAfterAPushLosesNeitherEntryNorDelivery(t *testing.T) {
	t.Parallel()
	f := newVerifiedFeed(t)
	reader := f.subscribe("a", "hub.secret", "s")
	reader.behave(false, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	f.push(2)
	f.node.kill()

	back := newReader(f.publisher, "/reader/a")
	f.node.start()
	f.wantEntries(2, 1)
	wantDelivery(t, f.node, f.path, back.awaitEntry(2), "s")
}

func TestAKillAfterA202LosesNoRequest(t *testing.T) {
	slow(t)
	t.Parallel()
	f := newVerifiedFeed(t)
	callback := f.publisher.handle("/reader", neverAnswer)
	f.node.askHub("hub.mode", "subscribe", "hub.topic", f.node.url+f.path, "hub.callback", callback).want(t, http.StatusAccepted)
	f.push(2)
	f.node.kill()

	reader := newReader(f.publisher, "/reader")
	f.node.start()
	reader.awaitEntry(2)
}

func TestNodesShareTheWorkAndTakeOverFromTheDead(t *testing.T) {
	t.Parallel()
	database := postgrestest.Start(t)
	shared := "--database=" + database.NewStore(t)
	first := startPublic(t, shared)
	f := newPushedFeed(t, first, nil)
	f.asked.verify()
	readers := make([]*scriptedReader, 60) // more than one batch
	for i := range readers {
		readers[i] = f.subscribe(fmt.Sprint(i))
	}
	stalled := readers[0]
	stalled.behave(false, neverAnswer)
	f.push(2)
	stalled.posts.await(1)

	others := []*node{startNode(t, shared, "--public-url", first.url), startNode(t, shared, "--public-url", first.url)}
	stalled.behave(false, nil)
	first.kill()
	killed := time.Now()
	if waited := stalled.posts.await(2).at.Sub(killed); waited > 20*time.Second {
		t.Errorf("the dead node's delivery was taken over after %v", waited)
	}

	token := strings.TrimPrefix(f.asked.Get("hub.callback"), first.url)
	for entry := 3; entry <= 12; entry++ {
		f.asked.Set("hub.callback", others[entry%2].url+token)
		f.push(entry)
	}
	for _, reader := range readers {
		reader.awaitEntry(12)
		seen := map[string]bool{}
		for _, post := range reader.posts.all() {
			if strings.Contains(post.body, entryID(3)) && seen[post.body] {
				t.Error("a document was delivered twice, though no node died meanwhile")
			}
			seen[post.body] = true
		}
	}
	for _, asked := range f.hub.all() { // a node that starts asks for the lease again
		if !strings.HasSuffix(asked.Get("hub.callback"), token) {
			t.Errorf("another node made a subscription of its own: %v", asked.Values)
		}
	}

	database.Crash(t)
	if r := f.asked.push(atomFeed("", 13)); r.status/100 != 5 {
		t.Errorf("a push that could not be stored got %d, want a 5xx so that the hub retries", r.status)
	}
	database.Resume(t)
	eventually(t, "the retry is taken", func() bool { return f.asked.push(atomFeed("", 13)).status == http.StatusOK })
	stalled.awaitEntry(13)
}
