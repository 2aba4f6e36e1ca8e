//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
)

// format2Answers are about what the second release added.
type format2Answers struct {
	Views              map[string]*releasedView // and the feed that was merged into another
	EventsKey, BothKey string

	Cursor            string
	Events, KeyEvents []loggedEvent // after the cursor, for the operator and for the events key
	Webhook           string
	Backlog           []string // the ids of the events that the webhook is owed
}

type releasedView struct {
	ID, FirstETag, ETag string
	Sources             int
	Body                string
	CatchUp, All        []int
}

type loggedEvent struct{ ID, Type, Feed, Title string }

func twinFeed() releasedFeed {
	twin := releasedFeeds()[0]
	twin.name = "twin"
	twin.settings = ""
	return twin
}

// setUpFormat2 makes views, a merged feed and keys, while the feeds have their first posts.
func setUpFormat2(n *node, publisher *origin, feeds map[string]*releasedFeedAnswers) *format2Answers {
	made := func(path, body string) struct{ ID, Key string } {
		return decodeReply[struct{ ID, Key string }](n.t, n.api(http.MethodPost, path, body).want(n.t, http.StatusCreated))
	}
	said := &format2Answers{Views: map[string]*releasedView{}}
	said.EventsKey = made("/keys", `{"name": "script", "scopes": ["events"]}`).Key
	said.BothKey = made("/keys", `{"name": "app", "scopes": ["read", "events"]}`).Key

	n.api(http.MethodPatch, "/feeds/"+feeds["private"].ID, `{"folders": [["Members"]]}`).want(n.t, http.StatusOK)
	addView := func(name string, sources int, fields string) {
		said.Views[name] = &releasedView{ID: made("/views", fmt.Sprintf(`{"name": %q, %s}`, name, fields)).ID, Sources: sources}
	}
	addView("filtered", 1, fmt.Sprintf(`"feeds": [%q], "query": "-title:\"post-5\""`, feeds["rss"].ID))
	addView("mixed", 2, fmt.Sprintf(`"feeds": [%q, %q], "limit": 4`, feeds["pushed"].ID, feeds["json"].ID))
	addView("deduplicated", 1, fmt.Sprintf(`"feeds": [%q, %q], "dedupe": true, "limit": 3`, feeds["rss"].ID, feeds["rdf"].ID))
	addView("private folder", 1, `"folders": [["Members"]]`)

	twin := twinFeed()
	publisher.handle(twin.path(), twin.serve(releasedWindow, ""))
	said.Views["merged"] = &releasedView{ID: enrolReleased(n, twin).ID, Sources: 1}
	n.api(http.MethodPost, "/feeds/"+said.Views["merged"].ID+"/merge", fmt.Sprintf(`{"into": %q}`, feeds["rss"].ID)).want(n.t, http.StatusOK)

	said.awaitViews(n, releasedWindow)
	for _, view := range said.Views {
		view.FirstETag = n.get("/f/" + view.ID).header.Get("ETag")
	}
	return said
}

// awaitViews waits until each view has a post from each of its sources.
func (said *format2Answers) awaitViews(n *node, post int) {
	for name, view := range said.Views {
		eventually(n.t, fmt.Sprintf("the view %s has post %d", name, post), func() bool {
			return strings.Count(n.get("/f/"+view.ID).body, fmt.Sprintf("post-%d.", post)) >= view.Sources || (name == "filtered" && post == 5)
		})
	}
}

// leaveBacklog takes a cursor, and adds a webhook whose receiver fails.
func (said *format2Answers) leaveBacklog(n *node, publisher *origin) {
	said.Cursor = decodeReply[toldPage](n.t, n.api(http.MethodGet, "/events?after=now", "")).Next
	publisher.handle("/hook", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	made := n.api(http.MethodPost, "/webhooks", `{"url": "`+releasedPublisher+`/hook", "types": ["entry.new"]}`)
	said.Webhook = decodeReply[struct{ ID string }](n.t, made.want(n.t, http.StatusCreated)).ID
}

// record notes what the node answers in the end.
func (said *format2Answers) record(n *node) {
	for _, view := range said.Views {
		*view = n.viewState(*view)
	}
	said.Events = n.entryEvents(said.Cursor, adminPassword)
	said.KeyEvents = n.entryEvents(said.Cursor, said.EventsKey)
	for _, event := range said.Events {
		if event.Type == "entry.new" {
			said.Backlog = append(said.Backlog, event.ID)
		}
	}
}

func (n *node) viewState(view releasedView) releasedView {
	n.t.Helper()
	current := n.get("/f/"+view.ID).want(n.t, http.StatusOK)
	view.ETag = current.header.Get("ETag")
	view.Body = current.body
	view.CatchUp = postsIn(n.get("/f/"+view.ID, "If-None-Match", view.FirstETag).want(n.t, http.StatusOK).body)
	view.All = postsIn(n.get("/f/"+view.ID+"?all").want(n.t, http.StatusOK).body)
	return view
}

// entryEvents reads the log to its end. A key is not told the operator's ids of feeds.
func (n *node) entryEvents(after, token string) (events []loggedEvent) {
	n.t.Helper()
	for page := (toldPage{Next: after, More: true}); page.More; {
		page = decodeReply[toldPage](n.t, n.get("/api/v1/events?type=entry.*&after="+page.Next, "Authorization", "Bearer "+token).want(n.t, http.StatusOK))
		for _, event := range page.Events {
			logged := loggedEvent{ID: event.ID, Type: event.Type, Title: fmt.Sprint(postsIn(event.Data.Entry.Title))}
			if token == adminPassword {
				logged.Feed = event.Data.Feed.ID
			}
			events = append(events, logged)
		}
	}
	return events
}

// checkUnchanged holds as long as no feed has a new post.
func (said *format2Answers) checkUnchanged(n *node) {
	n.t.Helper()
	for name, view := range said.Views {
		if got := n.viewState(*view); !reflect.DeepEqual(got, *view) {
			n.t.Errorf("the view %s is now\n%+v\nand was\n%+v", name, got, *view)
		}
	}
	for token, want := range map[string][]loggedEvent{adminPassword: said.Events, said.EventsKey: said.KeyEvents, said.BothKey: said.KeyEvents} {
		if got := n.entryEvents(said.Cursor, token); !slices.Equal(got, want) {
			n.t.Errorf("the events after the cursor are now\n%v\nand were\n%v", got, want)
		}
	}
	byAddress := "/feed/" + releasedPublisher + "/feeds/rss"
	n.get("/k/"+said.BothKey+byAddress).want(n.t, http.StatusOK)
	if n.get("/k/"+said.EventsKey+byAddress).status == http.StatusOK {
		n.t.Error("an events key now reads feeds")
	}
}

// checkBacklog mends the webhook's receiver, which must get all that it was owed, in order.
func (said *format2Answers) checkBacklog(n *node, publisher *origin) {
	n.t.Helper()
	receiver := newReader(publisher, "/hook")
	n.api(http.MethodPatch, "/webhooks/"+said.Webhook, `{"enabled": true}`).want(n.t, http.StatusOK)
	for i, id := range said.Backlog {
		if got := receiver.posts.await(i + 1).header.Get("Webhook-Id"); got != id {
			n.t.Fatalf("delivery %d of the backlog has the id %s, want %s", i+1, got, id)
		}
	}
}

// checkNextPost follows one more post in every feed. Nothing older may be news.
func (said *format2Answers) checkNextPost(n *node, feeds int) {
	n.t.Helper()
	const next = releasedLastPost + 1
	said.awaitViews(n, next)
	for name, view := range said.Views {
		want := slices.Concat(view.All, slices.Repeat([]int{next}, view.Sources))
		if got := n.viewState(*view).All; !slices.Equal(got, want) {
			n.t.Errorf("the view %s has the history %v, want %v", name, got, want)
		}
	}
	news := 0
	for _, event := range n.entryEvents(said.Events[len(said.Events)-1].ID, adminPassword) {
		if event.Type == "entry.new" {
			news++
		}
	}
	if news != feeds {
		n.t.Errorf("%d entries were announced since the upgrade, want one for each of %d feeds", news, feeds)
	}
}
