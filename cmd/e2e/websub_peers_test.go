package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash"
	"html"
	"io"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"feedweir/store"
	"feedweir/store/badgerdb"
	"feedweir/store/push"
)

// startPublic starts a node with WebSub on. Unless flags say otherwise, it polls a feed only once.
func startPublic(t *testing.T, flags ...string) *node {
	t.Helper()
	n := newNode(t)
	n.flags = slices.Concat(n.flags, []string{"--public-url", n.url, "--access=open"}, flags)
	n.start()
	return n
}

// whileDown kills the node, hands over its store, and starts it again.
func (n *node) whileDown(use func(*store.Store)) {
	n.t.Helper()
	n.kill()
	s, err := badgerdb.Open(n.data, store.Options{})
	if err != nil {
		n.t.Fatal(err)
	}
	defer n.start()
	defer s.Close()
	use(s)
}

// A subscription is what the API says of a feed's.
type subscription struct {
	State       push.SubscriptionState
	Hub, Topic  string
	Until       time.Time
	LastPush    time.Time `json:"last_push"`
	Problem     string
	Failures    int
	NextAttempt time.Time `json:"next_attempt"`
}

var printedPassword = regexp.MustCompile(`Admin password: (\S+)`)

// subscription asks a node that made its own admin password.
func (n *node) subscription(feed string) subscription {
	n.t.Helper()
	password := printedPassword.FindStringSubmatch(n.log.String())[1]
	body := n.get("/api/v1/feeds/"+path.Base(feed), "Authorization", "Bearer "+password).want(n.t, http.StatusOK).body
	var shown struct{ Subscription subscription }
	if err := json.Unmarshal([]byte(body), &shown); err != nil {
		n.t.Fatal(err)
	}
	return shown.Subscription
}

func (n *node) awaitLog(text string) {
	n.t.Helper()
	eventually(n.t, "the log says "+text, func() bool { return strings.Contains(n.log.String(), text) })
}

// A record lists what a scripted peer has received.
type record[T any] struct {
	t    *testing.T
	mu   sync.Mutex
	list []T
}

func (r *record[T]) add(item T) (number int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.list = append(r.list, item)
	return len(r.list)
}

func (r *record[T]) all() []T {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.list)
}

// await returns the item with a number, counted from 1.
func (r *record[T]) await(number int) T {
	r.t.Helper()
	eventually(r.t, fmt.Sprintf("a peer has its %T number %d", *new(T), number), func() bool { return len(r.all()) >= number })
	return r.all()[number-1]
}

func (r *record[T]) wantCount(want int) {
	r.t.Helper()
	if got := len(r.all()); got != want {
		r.t.Errorf("a peer got %d of %T, want %d", got, *new(T), want)
	}
}

// A scriptedHub is a publisher's hub. The test verifies and pushes in its name.
type scriptedHub struct {
	record[hubRequest]
	url string
}

// A hubRequest is a request to subscribe or unsubscribe, as a hub got it.
type hubRequest struct {
	url.Values
	t      *testing.T
	at     time.Time
	number int
	secure bool
}

// newHub answers as told, or with nil, 202.
func newHub(at *origin, path string, answer func(http.ResponseWriter, hubRequest)) *scriptedHub {
	h := &scriptedHub{record: record[hubRequest]{t: at.t}}
	h.url = at.handle(path, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost || r.ParseForm() != nil {
			at.t.Errorf("the hub got a %s that is not a form", r.Method)
		}
		request := hubRequest{Values: r.PostForm, t: at.t, at: time.Now(), secure: r.TLS != nil}
		if request.number = h.add(request); answer != nil {
			answer(w, request)
		} else {
			w.WriteHeader(http.StatusAccepted)
		}
	})
	return h
}

// call GETs the callback as a verification would. Changes holds names and values in turn.
func (r hubRequest) call(changes ...string) reply {
	query := url.Values{"hub.mode": r.Values["hub.mode"], "hub.topic": r.Values["hub.topic"], "hub.challenge": {"a1.b2-c3"}, "hub.lease_seconds": {"86400"}}
	for pair := range slices.Chunk(changes, 2) {
		query.Set(pair[0], pair[1])
	}
	answer, err := trySend(http.MethodGet, r.Get("hub.callback")+"?"+query.Encode(), "")
	if err != nil {
		r.t.Error(err) // not Fatal, as hubs call this inside their handlers
	}
	return answer
}

// verify wants the challenge echoed.
func (r hubRequest) verify(changes ...string) hubRequest {
	r.t.Helper()
	if answer := r.call(changes...); answer.status != http.StatusOK || answer.body != "a1.b2-c3" {
		r.t.Errorf("the verification got %d %q, want the challenge", answer.status, answer.body)
	}
	return r
}

func signature(method string, digest func() hash.Hash, secret, body string) string {
	mac := hmac.New(digest, []byte(secret))
	mac.Write([]byte(body))
	return fmt.Sprintf("%s=%x", method, mac.Sum(nil))
}

// post sends the callback a body with only the headers given.
func (r hubRequest) post(body string, header ...string) reply {
	r.t.Helper()
	return send(r.t, http.MethodPost, r.Get("hub.callback"), body, header...)
}

// push posts a body with a good signature.
func (r hubRequest) push(body string, header ...string) reply {
	r.t.Helper()
	return r.post(body, append(header, "X-Hub-Signature", signature("sha256", sha256.New, r.Get("hub.secret"), body))...)
}

func webSubLinks(self string, hubs ...string) string {
	var links strings.Builder
	fmt.Fprintf(&links, `<link rel="self" href="%s"/>`, html.EscapeString(self))
	for _, hub := range hubs {
		fmt.Fprintf(&links, `<link rel="hub" href="%s"/>`, hub)
	}
	return links.String()
}

// A pushedFeed is a feed with entry 1, which a node has asked its hub for.
type pushedFeed struct {
	publisher *origin
	hub       *scriptedHub
	node      *node
	path      string // at the node
	asked     hubRequest
}

func newPushedFeed(t *testing.T, n *node, answer func(http.ResponseWriter, hubRequest)) *pushedFeed {
	t.Helper()
	f := &pushedFeed{publisher: newOrigin(t), node: n}
	f.hub = newHub(f.publisher, "/hub", answer)
	f.path = n.read(f.publish(1)).canonical()
	f.asked = f.hub.await(1)
	return f
}

// newVerifiedFeed returns a feed whose subscription is active, at a node of its own.
func newVerifiedFeed(t *testing.T, flags ...string) *pushedFeed {
	t.Helper()
	f := newPushedFeed(t, startPublic(t, flags...), nil)
	f.verifyAndWait()
	return f
}

// verifyAndWait returns once a kill would no longer have the hub asked again.
func (f *pushedFeed) verifyAndWait(changes ...string) {
	f.asked.t.Helper()
	planned := func() int { return strings.Count(f.node.log.String(), "planned a renewal") }
	before := planned()
	f.asked.verify(changes...)
	eventually(f.asked.t, "the renewal is planned", func() bool { return planned() > before })
}

// publish changes what a poll finds, and tells no hub.
func (f *pushedFeed) publish(entries ...int) string {
	return f.publisher.publish("/feed", atomFeed(webSubLinks(f.publisher.url+"/feed", f.hub.url), entries...))
}

func (f *pushedFeed) push(entries ...int) {
	f.asked.t.Helper()
	f.asked.push(atomFeed("", entries...)).want(f.asked.t, http.StatusOK)
}

// wantEntries wants a reader to get just these entries, in this order.
func (f *pushedFeed) wantEntries(entries ...int) {
	f.asked.t.Helper()
	wantEntriesIn(f.asked.t, f.node.get(f.path).body, entries...)
}

func wantEntriesIn(t *testing.T, document string, want ...int) {
	t.Helper()
	var got []int
	for _, rest := range strings.Split(document, "urn:test:entry:")[1:] {
		var n int
		if _, err := fmt.Sscanf(rest, "%d.", &n); err != nil {
			t.Fatal(err)
		}
		got = append(got, n)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the document has the entries %v, want %v", got, want)
	}
}

// A scriptedReader is a subscriber at our hub. It confirms and accepts all, until told otherwise.
type scriptedReader struct {
	t        *testing.T
	callback string
	calls    record[url.Values] // its GETs
	posts    record[receivedPost]

	mu        sync.Mutex
	unwilling bool
	answer    http.HandlerFunc // to a delivery
}

type receivedPost struct {
	at           time.Time
	target, body string
	header       http.Header
}

func newReader(at *origin, path string) *scriptedReader {
	r := &scriptedReader{t: at.t, calls: record[url.Values]{t: at.t}, posts: record[receivedPost]{t: at.t}}
	r.callback = at.handle(path, func(w http.ResponseWriter, request *http.Request) {
		r.mu.Lock()
		unwilling, answer := r.unwilling, r.answer
		r.mu.Unlock()
		if request.Method == http.MethodGet {
			if r.calls.add(request.URL.Query()); unwilling {
				w.WriteHeader(http.StatusNotFound)
			}
			fmt.Fprint(w, request.URL.Query().Get("hub.challenge"))
			return
		}
		body, _ := io.ReadAll(request.Body) // a short one fails the test that looks at it
		if r.posts.add(receivedPost{time.Now(), request.RequestURI, string(body), request.Header}); answer != nil {
			answer(w, request)
		}
	})
	return r
}

func (r *scriptedReader) behave(unwilling bool, answer http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unwilling, r.answer = unwilling, answer
}

func neverAnswer(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// askHub posts a form to a node's hub. Fields holds names and values in turn.
func (n *node) askHub(fields ...string) reply {
	n.t.Helper()
	form := url.Values{}
	for pair := range slices.Chunk(fields, 2) {
		form.Add(pair[0], pair[1])
	}
	return send(n.t, http.MethodPost, n.url+"/hub", form.Encode(), "Content-Type", "application/x-www-form-urlencoded")
}

// ask makes a request about a feed, waits until the hub has stored how its
// verification went, and returns that verification's query.
func (r *scriptedReader) ask(n *node, mode, feed string, fields ...string) url.Values {
	r.t.Helper()
	const stored = `msg="verified a reader's request"`
	calls, logged := len(r.calls.all()), strings.Count(n.log.String(), stored)
	n.askHub(append(fields, "hub.mode", mode, "hub.topic", n.url+feed, "hub.callback", r.callback)...).want(r.t, http.StatusAccepted)
	eventually(r.t, "the hub has verified the request", func() bool { return strings.Count(n.log.String(), stored) > logged })
	return r.calls.await(calls + 1)
}

// subscribe returns a new reader that is subscribed to the feed.
func (f *pushedFeed) subscribe(name string, fields ...string) *scriptedReader {
	f.asked.t.Helper()
	r := newReader(f.publisher, "/reader/"+name)
	r.ask(f.node, "subscribe", f.path, fields...)
	return r
}

// awaitEntry returns the first delivery that holds an entry.
func (r *scriptedReader) awaitEntry(n int) receivedPost {
	r.t.Helper()
	for number := 1; ; number++ {
		if post := r.posts.await(number); strings.Contains(post.body, entryID(n)) {
			return post
		}
	}
}
