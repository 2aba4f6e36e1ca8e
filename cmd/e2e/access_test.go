package e2e

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"feedweir/store/postgres/postgrestest"
)

// Each caller and receiver must come to see the text of exactly the feeds that it
// is listed with, and no other marker than those of what it supplied itself.
func TestEveryCallerSeesOnlyWhatItWasGiven(t *testing.T) {
	t.Parallel()
	checkTableIsWhole(t, accessTable())
	slow(t)
	t.Run("badger", func(t *testing.T) { crossCallersWithRoutes(t, newSharedWorld(t)) })
	t.Run("postgres", func(t *testing.T) {
		crossCallersWithRoutes(t, newSharedWorld(t, "--database", postgrestest.Start(t).NewStore(t)))
	})
}

func crossCallersWithRoutes(t *testing.T, w *sharedWorld) {
	table := accessTable()
	operator := w.operator()
	reader := w.key("a reader", `"scopes": ["read"]`).sees(w.public).supplies(w.public)
	owner := w.key("an owner", `"scopes": ["follow", "events"]`).sees(w.followed).supplies(w.followed)
	other := w.key("another owner", `"scopes": ["follow", "events"]`).sees(w.others).supplies(w.others)
	revoked := w.key("a revoked key", `"scopes": ["read", "events", "follow", "metrics"], "all_feeds": true`)
	callers := []*caller{
		operator, reader, owner, other, revoked,
		w.caller("nobody"),
		w.key("a key for all feeds", `"scopes": ["events"], "all_feeds": true`).sees(w.public),
		w.key("a key for a folder", `"scopes": ["events"], "folders": ["Shared"]`).sees(w.public),
		w.key("a scraper", `"scopes": ["metrics"]`),
	}
	w.followed.id = owner.follow(ownersName, w.followed)
	w.others.id = other.follow(othersName, w.others)
	revoked.follow("before", w.followed)

	views := map[*caller]string{
		w.caller("a view of a folder").sees(w.public):          `"folders": ["Shared"]`,
		w.caller("a view of all feeds").sees(w.public):         `"all_feeds": true`,
		w.caller("a view of a private feed").sees(w.private):   `"feeds": ["` + w.private.id + `"]`,
		w.caller("a view of a followed feed").sees(w.followed): `"feeds": ["` + w.followed.id + `"]`,
	}
	for view, sources := range views {
		view.id = w.make("/views", `{"name": "`+view.name+`", `+sources+`}`)
		w.feedIDs = append(w.feedIDs, view.id)
		if view.allowed[w.followed.text] {
			w.viewOfFollowed = view.id
		}
	}
	w.feedIDs = append(w.feedIDs, w.public.id, w.private.id, w.members.id, w.followed.id, w.others.id)
	w.replaceAddresses(operator)

	// The operator's own programs are told ids and true URLs.
	hooks := map[*caller]string{
		w.caller("a webhook").sees(w.public).supplies(w.public):                          `"all_feeds": true`,
		w.caller("a webhook for a folder").sees(w.public).supplies(w.public):             `"folders": ["Shared"]`,
		w.caller("a webhook for a private feed").sees(w.private).supplies(w.private):     `"feeds": ["` + w.private.id + `"]`,
		w.caller("a chat").sees(w.public, w.members):                                     `"format": "slack", "all_feeds": true, "feeds": ["` + w.members.id + `"]`,
		w.caller("an owner's webhook").sees(w.followed).supplies(w.followed).like(owner): `"key": "` + owner.id + `"`,
		w.caller("a revoked key's webhook"):                                              `"key": "` + revoked.id + `"`,
	}
	receivers := map[*caller]*scriptedReader{}
	for hook, settings := range hooks {
		receivers[hook] = newReader(w.publisher, fmt.Sprint("/receiver/", len(receivers)))
		if !strings.Contains(settings, `"key"`) && !strings.Contains(settings, "slack") {
			hook.allowed[markerOfIDs] = true
		}
		w.ids = append(w.ids, w.make("/webhooks", `{"url": "`+receivers[hook].callback+`", `+settings+`}`))
	}
	for _, subscriber := range []*caller{reader, revoked} {
		topic := w.n.get("/k/"+subscriber.secret+"/feed/"+w.public.url).want(t, http.StatusOK).canonical()
		subscriber.addresses = append(subscriber.addresses, path.Base(topic))
		receivers[subscriber] = newReader(w.publisher, fmt.Sprint("/receiver/", len(receivers)))
		receivers[subscriber].ask(w.n, "subscribe", topic)
	}
	w.ids = slices.Concat(w.ids, w.feedIDs, []string{owner.id})
	w.n.operate(http.MethodDelete, "/keys/"+revoked.id, "").want(t, http.StatusNoContent)
	revoked.revoked = true
	w.publishNews()

	// The second round tries the addresses that the first one told.
	for range 2 {
		for _, route := range slices.Sorted(maps.Keys(table)) {
			method, path, _ := strings.Cut(route, " ")
			for _, c := range callers {
				table[route](c, method, path)
			}
		}
		maps.DeleteFunc(table, func(route string, _ probe) bool { return !strings.Contains(route, " /f/") })
	}
	for view := range views {
		address := path.Base(decoded[addressed](t, w.n.operate(http.MethodGet, "/views/"+view.id, "").body).ProxyURL)
		w.n.awaitText("/f/"+address, entryID(2))
		view.allowed[markerOfAddress(address)] = true
		view.addresses = []string{address}
		for route, probe := range table {
			probe(view, http.MethodGet, strings.TrimPrefix(route, "GET "))
		}
	}
	for c, receiver := range receivers {
		for _, feed := range c.feeds {
			eventually(t, c.name+" is sent "+feed.text, func() bool {
				return slices.ContainsFunc(receiver.posts.all(), func(post receivedPost) bool { return strings.Contains(post.body, feed.text) })
			})
		}
	}
	for c, receiver := range receivers {
		for _, post := range receiver.posts.all() {
			c.note("a delivery", "", fmt.Sprint(post.header, post.body))
		}
	}
	for _, c := range slices.Concat(callers, slices.Collect(maps.Keys(views))) {
		for _, feed := range c.feeds {
			if !c.seen[feed.text] {
				t.Errorf("%s never saw %s", c.name, feed.text)
			}
		}
	}
	w.wantNoMarker("the log", w.n.log.String())
}

const (
	ownersName      = "ownersname-marker"
	othersName      = "othersname-marker"
	membersPassword = "password-marker"
	markerOfIDs     = "a feed's id"
)

func markerOfAddress(address string) string { return "the operator's address " + address }

// A markedFeed has one marker in its title and entries, and another in its URL.
type markedFeed struct{ id, url, text, token string }

type addressed struct {
	ID       string
	ProxyURL string `json:"proxy_url"`
}

// A sharedWorld is a daemon that needs keys, with feeds of every kind.
type sharedWorld struct {
	t         *testing.T
	n         *node
	publisher *origin

	public, private, members, followed, others *markedFeed
	// markers has the name of each text that only some may see.
	markers map[string]string
	// feedIDs are those of feeds and views. Ids also has those of webhooks and a key.
	feedIDs, ids   []string
	viewOfFollowed string
}

func newSharedWorld(t *testing.T, flags ...string) *sharedWorld {
	flags = append(flags, "--access=key", "--admin-password="+adminPassword)
	w := &sharedWorld{t: t, n: startPublic(t, quickPolls(flags...)...), publisher: newOrigin(t), markers: map[string]string{}}
	for _, marker := range []string{ownersName, othersName, membersPassword} {
		w.markers[marker] = marker
	}
	w.public = w.feed("public")
	w.private = w.feed("private")
	w.members = w.feed("members")
	w.followed = w.feed("followed")
	w.others = w.feed("others")
	for feed, settings := range map[*markedFeed]string{
		w.public:  `"private": false`,
		w.private: `"private": true`,
		w.members: `"username": "ann", "password": "` + membersPassword + `"`,
	} {
		feed.id = w.make("/feeds", `{"url": "`+feed.url+`", "folders": [["Shared"]], `+settings+`}`)
	}
	return w
}

func (w *sharedWorld) feed(name string) *markedFeed {
	feed := &markedFeed{text: name + "-text-marker", token: name + "-token-marker"}
	feed.url = w.publisher.url + "/" + name + "?auth=" + feed.token
	w.markers[feed.text] = feed.text
	w.markers[feed.token] = feed.token
	w.publish(feed, 1)
	return feed
}

func (w *sharedWorld) publish(feed *markedFeed, entries ...int) {
	document := strings.NewReplacer("Field notes", feed.text, "Note ", feed.text+" note ", "notes.example/", "notes.example/"+feed.text).Replace(atomFeed("", entries...))
	name := strings.TrimSuffix(feed.text, "-text-marker")
	w.publisher.handle("/"+name, func(out http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); name == "members" && password != membersPassword {
			out.WriteHeader(http.StatusUnauthorized)
			return
		}
		serveDocument(document)(out, r)
	})
}

// publishNews gives every feed a second entry, once it has its first.
func (w *sharedWorld) publishNews() {
	for _, feed := range []*markedFeed{w.public, w.private, w.members, w.followed, w.others} {
		address := "/f/" + path.Base(decoded[addressed](w.t, w.n.operate(http.MethodGet, "/feeds/"+feed.id, "").body).ProxyURL)
		w.n.awaitText(address, entryID(1))
		w.publish(feed, 2, 1)
		w.n.awaitText(address, entryID(2))
	}
}

func (w *sharedWorld) make(path, body string) (id string) {
	w.t.Helper()
	return decoded[addressed](w.t, w.n.operate(http.MethodPost, path, body).want(w.t, http.StatusCreated).body).ID
}

// replaceAddresses parts the ids from the operator's addresses, and makes markers of both.
func (w *sharedWorld) replaceAddresses(operator *caller) {
	w.n.operate(http.MethodPost, "/new-addresses", "").want(w.t, http.StatusOK)
	for _, id := range w.feedIDs {
		w.markers[id] = markerOfIDs
	}
	for _, match := range toldAddress.FindAllStringSubmatch(w.n.operate(http.MethodGet, "/opml", "").body, -1) {
		w.markers[match[1]] = markerOfAddress(match[1])
	}
	for _, name := range w.markers {
		operator.allowed[name] = name != membersPassword && !strings.HasPrefix(name, "the secret")
	}
}

func (w *sharedWorld) wantNoMarker(where, text string) {
	for marker, name := range w.markers {
		if at := strings.Index(text, marker); at >= 0 {
			w.t.Errorf("there is %s in %s: %.200s", name, where, text[max(0, at-100):])
		}
	}
}

// A caller is anybody who asks, or who is sent something.
type caller struct {
	world      *sharedWorld
	name       string
	id, secret string
	login      string
	scopes     []string
	allFeeds   bool
	revoked    bool
	follows    string // the name of its follow

	feeds         []*markedFeed
	allowed, seen map[string]bool // by markers' names
	addresses     []string        // that it was told
}

func (w *sharedWorld) caller(name string) *caller {
	return &caller{world: w, name: name, allowed: map[string]bool{}, seen: map[string]bool{}}
}

func (w *sharedWorld) operator() *caller {
	c := w.caller("the operator").sees(w.public, w.private, w.members, w.followed, w.others)
	c.secret = adminPassword
	form := url.Values{"password": {adminPassword}}.Encode()
	got := send(w.t, http.MethodPost, w.n.url+"/admin/login", form, "Content-Type", "application/x-www-form-urlencoded")
	c.login, _, _ = strings.Cut(got.header.Get("Set-Cookie"), ";")
	return c
}

func (w *sharedWorld) key(name, settings string) *caller {
	made := w.n.operate(http.MethodPost, "/keys", `{"name": "`+name+`", `+settings+`}`).want(w.t, http.StatusCreated)
	key := decoded[struct {
		ID, Key  string
		Scopes   []string
		AllFeeds bool `json:"all_feeds"`
	}](w.t, made.body)
	c := w.caller(name)
	c.id = key.ID
	c.secret = key.Key
	c.scopes = key.Scopes
	c.allFeeds = key.AllFeeds
	w.markers[key.Key] = "the secret of " + name
	return c
}

func (c *caller) sees(feeds ...*markedFeed) *caller {
	c.feeds = feeds
	for _, feed := range feeds {
		c.allowed[feed.text] = true
	}
	return c
}

func (c *caller) supplies(feed *markedFeed) *caller {
	c.allowed[feed.token] = true
	return c
}

func (c *caller) like(key *caller) *caller {
	c.allowed[key.follows] = true
	return c
}

func (c *caller) isOperator() bool { return c.login != "" }

func (c *caller) has(scope string) bool { return !c.revoked && slices.Contains(c.scopes, scope) }

// follow returns the feed's id, which only the operator is told.
func (c *caller) follow(name string, feed *markedFeed) (id string) {
	w := c.world
	got := send(w.t, http.MethodPut, w.n.url+"/api/v1/follows/"+name, `{"url": "`+feed.url+`"}`, "Authorization", "Bearer "+c.secret)
	c.addresses = append(c.addresses, path.Base(decoded[addressed](w.t, got.want(w.t, http.StatusCreated).body).ProxyURL))
	c.follows = name
	c.allowed[name] = true
	return decoded[struct{ Feeds []addressed }](w.t, w.n.operate(http.MethodGet, "/keys/"+c.id+"/feeds", "").body).Feeds[0].ID
}

// ask shows the caller's secret both as a bearer token and as a login.
func (c *caller) ask(method, target, body string) reply {
	cookie := c.login
	if !c.isOperator() {
		cookie = "feedweir_login=" + c.secret
	}
	return c.send(method, target, body, "Authorization", "Bearer "+c.secret, "Cookie", cookie)
}

func (c *caller) send(method, target, body string, header ...string) reply {
	got := send(c.world.t, method, c.world.n.url+target, body, header...)
	if !strings.HasSuffix(target, "/backup") { // which holds everything, passwords too
		c.note(method+" "+target, target+body, fmt.Sprint(got.header, got.body))
	}
	return got
}

var toldAddress = regexp.MustCompile(`(?:/f/|"feed":\{"id":")([a-z0-9]{40}|[a-z0-9]{26})`)

// note checks what a caller was told. A reply may repeat what the request held.
func (c *caller) note(where, sent, told string) {
	for marker, name := range c.world.markers {
		at := strings.Index(told, marker)
		if at < 0 || strings.Contains(sent, marker) {
			continue
		}
		if !c.allowed[name] && !c.seen[name] {
			c.world.t.Errorf("%s was told %s by %s: %.200s", c.name, name, where, told[max(0, at-100):])
		}
		c.seen[name] = true
	}
	for _, match := range toldAddress.FindAllStringSubmatch(told, -1) {
		if !slices.Contains(c.addresses, match[1]) {
			c.addresses = append(c.addresses, match[1])
		}
	}
}

func (c *caller) wantAdmitted(path string, got reply, admitted bool) {
	refused := got.status == http.StatusUnauthorized || got.status == http.StatusForbidden
	if (admitted && got.status != http.StatusOK) || (!admitted && !refused) {
		c.world.t.Errorf("%s got %d from %s: %.200s", c.name, got.status, path, got.body)
	}
}

func basicAuth(name, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(name+":"+password))
}
