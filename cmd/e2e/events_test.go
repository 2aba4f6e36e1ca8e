package e2e

import (
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/mmcdole/gofeed"
)

func TestEventsByCursorLongPollAndStream(t *testing.T) {
	t.Parallel()
	f := newVerifiedFeed(t, "--admin-password="+adminPassword)
	n := f.node
	start := n.events("")
	if len(start.Events) > 0 {
		t.Fatalf("the first document announced %+v", start.Events)
	}
	keyID, key := n.makeEventsKey()
	n.get("/k/"+key+"/feed/"+f.publish(1)).want(t, http.StatusForbidden)
	address := n.url + "/api/v1/events?after=now&key=" + key
	stream := openStream(t, nil, address, "")
	waited := make(chan reply)
	go func() {
		r, _ := trySend(http.MethodGet, n.url+"/api/v1/events?wait=50&limit=1&after="+start.Next, "", "Authorization", "Bearer "+key)
		waited <- r
	}()
	eventually(t, "both wait", func() bool {
		return strings.Contains(n.get("/metrics", "Authorization", "Bearer "+adminPassword).body, "feedweir_event_followers 2")
	})

	f.push(3, 2)
	stream.wantEntries(2, 3)
	first := decoded[toldPage](t, (<-waited).want(t, http.StatusOK).body)
	if len(first.Events) != 1 || first.Events[0].Type != "entry.new" || first.Events[0].Data.Entry.Title != "Note 2" {
		t.Fatalf("the long poll got %+v", first)
	}
	own := "/f/" + first.Events[0].Data.Feed.ID
	n.get(own).want(t, http.StatusOK)

	f.push(4)
	n.restart()
	if rest := n.events("after=" + first.Next); len(rest.Events) != 2 || rest.Events[1].Data.Entry.ID != entryID(4) || rest.More {
		t.Errorf("the cursor went on with %+v", rest)
	}
	stream = openStream(t, nil, address, stream.lastID)
	f.push(5)
	stream.wantEntries(4, 5)
	n.operate(http.MethodDelete, "/keys/"+keyID, "").want(t, http.StatusNoContent)
	stream.wantEnd()
	n.get(own).want(t, http.StatusNotFound)
	n.get(f.path).want(t, http.StatusOK)
}

func TestEventsCommandFollowsAcrossARestart(t *testing.T) {
	t.Parallel()
	f := newVerifiedFeed(t, "--admin-password="+adminPassword)
	_, key := f.node.makeEventsKey()
	f.push(2)
	var printed syncBuffer
	command := exec.Command(builtBinary, "events", "--follow", "--type=entry.new", "--listen", f.node.address, "--key", key)
	command.Stdout = &printed
	must(t, command.Start())
	t.Cleanup(func() { _, _ = command.Process.Kill(), command.Wait() })
	printed.await(t, entryID(2), 0)
	f.node.restart()
	f.push(3)
	printed.await(t, entryID(3), 0)

	once, err := exec.Command(builtBinary, "events", "--listen", f.node.address, "--key", key).Output()
	if lines := strings.Split(strings.TrimSpace(string(once)), "\n"); err != nil || len(lines) != 2 || string(once) != printed.String() {
		t.Errorf("it printed %q (%v), and while following %q", once, err, printed.String())
	}
	if said, err := exec.Command(builtBinary, "events", "-f", "--type=new", "--listen", f.node.address, "--key", key).CombinedOutput(); err == nil || !strings.Contains(string(said), "not a type") {
		t.Errorf("a bad type gave %q, %v", said, err)
	}
}

func TestAFeedsHealthIsToldOnce(t *testing.T) {
	t.Parallel()
	n := startNode(t, quickPolls("--alert-after=1s", "--admin-password="+adminPassword)...)
	publisher := newOrigin(t)
	const token = "s3cret-of-mine"
	id := strings.TrimPrefix(n.read(publisher.publish("/feed", atomFeed("", 1))+"?token="+token).canonical(), "/f/")
	var told []string
	expect := func(kind string) {
		t.Helper()
		told = append(told, kind)
		eventually(t, kind+" is told", func() bool {
			n.operate(http.MethodPost, "/feeds/"+id+"/fetch", "")
			return len(n.events("type=feed.*").Events) >= len(told)
		})
	}
	answer := func(status int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }
	}
	publisher.handle("/feed", answer(http.StatusInternalServerError))
	expect("feed.failing")
	publisher.publish("/feed", atomFeed("", 1))
	expect("feed.recovered")
	publisher.handle("/feed", http.RedirectHandler(publisher.publish("/new", atomFeed("", 1))+"?token="+token, http.StatusMovedPermanently).ServeHTTP)
	expect("feed.moved")
	publisher.handle("/new", answer(http.StatusGone))
	expect("feed.gone")

	log := n.operate(http.MethodGet, "/events", "").body
	status := decoded[struct {
		Address string `json:"status_feed"`
	}](t, n.operate(http.MethodGet, "/overview", "").body)
	atom := send(t, http.MethodGet, status.Address, "").want(t, http.StatusOK)
	feed, err := gofeed.NewParser().ParseString(atom.body)
	must(t, err)
	events := decoded[toldPage](t, log).Events
	if len(events) != len(told) || len(feed.Items) != len(told) {
		t.Fatalf("want %v in the log and the status feed:\n%s\n%s", told, log, atom.body)
	}
	for i, kind := range told {
		if item := feed.Items[len(told)-1-i]; events[i].Type != kind || fmt.Sprint(item.Categories) != "["+kind+"]" || !strings.Contains(item.Title, "Field notes") {
			t.Errorf("want %s: got %+v and %+v", kind, events[i], item)
		}
	}
	if strings.Contains(atom.body, token) || strings.Contains(atom.body, id) {
		t.Errorf("a secret is in the status feed:\n%s", atom.body)
	}
	if !strings.Contains(log, "/new?token="+token) {
		t.Errorf("the operator is not told the true address:\n%s", log)
	}
	send(t, http.MethodGet, status.Address, "", "If-None-Match", atom.header.Get("ETag")).want(t, http.StatusNotModified)
	send(t, http.MethodGet, status.Address+"x", "").want(t, http.StatusNotFound)
}
