package web

import (
	"log/slog"
	"net/http"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"feedweir/store/duration"

	"feedweir/poller/upstream"
	"feedweir/store"
	"feedweir/store/feeds"
	"feedweir/store/history"
	"feedweir/store/polling"
	"feedweir/store/push"
	"feedweir/web/service"
	"feedweir/websub/webhook"
)

// withWebhooks gives the rig a sender that may reach 127.0.0.1 alone. Only tests are sent.
func (r *rig) withWebhooks() *rig {
	client, err := upstream.New(upstream.Config{AllowNets: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}})
	r.must(err)
	r.t.Cleanup(client.Close)
	r.parts.Webhooks = webhook.New(r.store, client, slog.New(slog.DiscardHandler))
	r.restart()
	return r
}

// arrive has a feed gain entries, one document each. A feed's first document must come by a poll.
func (r *rig) arrive(id string, items ...string) {
	ctx := r.t.Context()
	for _, item := range items {
		arrival := history.Arrival{Content: history.Bytes(rss("Notes", item))}
		if r.feed(id).HasCopy() {
			_, err := r.store.AcceptPush(ctx, id, arrival, time.Minute)
			r.must(err)
			continue
		}
		claims, err := r.store.Polling.Claim(ctx, 1, polling.Pace{Provisional: func(*feeds.Feed) time.Duration { return duration.Day }})
		if r.must(err); len(claims) != 1 || claims[0].Feed.ID != id {
			r.t.Fatalf("the feed is not the next to be polled: %+v", claims)
		}
		_, err = r.store.FinishPoll(ctx, &claims[0], store.PollResult{Arrival: &arrival, Conclude: func(feed *feeds.Feed, _ *feeds.Journal, _ feeds.Change) {
			feed.Poll.Planned = r.store.Now().Add(duration.Day)
		}})
		r.must(err)
	}
}

func TestAKeySeesOnlyPublicEvents(t *testing.T) {
	r := newRig(t, rigOptions{})
	r.arrive(r.add("https://blog.example/feed"), "first", "Gratis")
	private := r.add("https://paid.example/feed", `"bearer":"paid-for"`)
	r.arrive(private, "first", "Canary")
	r.api(http.MethodGet, "/events", "").says("Gratis", "Canary")
	key := decode[service.NewKey](r.api(http.MethodPost, "/keys", `{"name":"a","scopes":["events"],"all_feeds":true}`)).Secret
	reader := decode[service.NewKey](r.api(http.MethodPost, "/keys", `{"name":"b"}`).says(`"scopes":["read"]`)).Secret
	for _, c := range []struct {
		path, bearer, says string
		status             int
	}{
		{service.EventsPath, key, "Gratis", http.StatusOK},
		{service.EventsPath + "?key=" + key, "", "Gratis", http.StatusOK},
		{service.EventsPath + "?feed=" + private, key, `"events":[]`, http.StatusOK},
		{service.EventsPath, "", "send a key", http.StatusUnauthorized},
		{service.EventsPath, "wrong", "neither a key", http.StatusUnauthorized},
		{service.EventsPath + "?key=" + strings.ReplaceAll(password, " ", "+"), "", "unknown", http.StatusUnauthorized},
		{service.EventsPath, reader, "lacks the events scope", http.StatusForbidden},
		{"/api/v1/webhooks", key, "", http.StatusUnauthorized},
	} {
		got := r.send(http.MethodGet, c.path, "", "Authorization", "Bearer "+c.bearer, "Cookie", r.login).want(c.status).says(c.says)
		if strings.Contains(got.Body.String(), "Canary") {
			t.Errorf("%s shows a private feed's event", c.path)
		}
	}
	r.api(http.MethodPost, "/keys", `{"name":"c","scopes":["admin"]}`).want(http.StatusBadRequest).says("not a scope")
}

func TestBadEventQueriesNameTheirCause(t *testing.T) {
	r := newRig(t, rigOptions{})
	id := r.add("https://blog.example/feed")
	r.arrive(id, "a")
	old := decode[struct{ Next string }](r.api(http.MethodGet, "/events", "")).Next
	r.arrive(id, "b", "c")
	r.ahead.Store(int64(2 * duration.Day))
	_, err := r.store.Maintain(t.Context(), duration.Day)
	r.must(err)
	r.api(http.MethodGet, "/events?after="+old, "").want(http.StatusGone).says("--retention")
	r.send(http.MethodGet, service.EventsPath, "", "Authorization", "Bearer "+password, "Accept", "text/event-stream", "Last-Event-ID", old).want(http.StatusGone)
	for query, cause := range map[string]string{
		"after=yesterday": "after is not a cursor", "after=fffffffffff0000": "ahead of the log", "type=entry.old": "entry.retracted",
		"limit=0": "limit must", "wait=soon": "wait must", "feed=nothing": "no feed or view", "folder=": "needs a name", "cursor=1": "not a parameter",
	} {
		r.api(http.MethodGet, "/events?"+query, "").want(http.StatusBadRequest).says(cause)
	}
}

func TestWebhookAPI(t *testing.T) {
	r := newRig(t, rigOptions{}).withWebhooks()
	receiver := newSite(t, map[string]string{"/topic": "taken"})
	for body, cause := range map[string]string{
		`{}`: "whole http or https address", `{"url":"ftp://127.0.0.1/"}`: "whole http or https address",
		`{"url":"` + receiver.url + `","format":"irc"}`: "json, ntfy, slack, discord", `{"url":"` + receiver.url + `","types":["new"]}`: "not a type",
		`{"url":"` + receiver.url + `","feeds":["x"]}`: "no feed or view",
	} {
		r.api(http.MethodPost, "/webhooks", body).want(http.StatusBadRequest).says(cause)
	}
	id := r.add("https://blog.example/feed", `"folders":[["News","Local"]]`)
	r.arrive(id, "a", "b", "c")

	made := r.api(http.MethodPost, "/webhooks", `{"url":"`+receiver.url+`/topic","format":"ntfy","folders":["News",["A","B"]]}`)
	made.want(http.StatusCreated).says(`"secret":"whsec_`, `"folders":["News","A / B"]`, `"types":["entry.new","feed.failing"`)
	hook := "/webhooks/" + decode[service.Webhook](made).ID
	if shown := r.api(http.MethodGet, "/webhooks", "").text() + r.page("/admin"+hook).Body.String(); strings.Contains(shown, "whsec_") || strings.Contains(shown, "/topic") {
		t.Errorf("a secret is shown again: %s", shown)
	}
	r.api(http.MethodPatch, hook, `{"name":"Phone","enabled":false}`).says(`"state":"disabled"`, `"pending":0`)
	r.api(http.MethodPost, hook+"/test", "").says(`"ok":true`)
	r.api(http.MethodPost, hook+"/replay", `{"since":"whenever"}`).want(http.StatusBadRequest).says("since must be")
	r.ahead.Store(int64(time.Hour))
	r.arrive(id, "d")
	r.api(http.MethodPost, hook+"/replay", `{"since":"30 min ago"}`).says(`"state":"disabled"`, `"pending":1`)
	r.api(http.MethodPatch, hook, `{"enabled":true}`).says(`"state":"active"`)
	r.api(http.MethodPost, hook+"/replay", `{"since":"2001-02-03"}`).says(`"pending":3`, `"lag_seconds":36`)
	r.send(http.MethodGet, "/metrics", "", "Authorization", "Bearer "+password).says(`feedweir_webhooks{state="active"} 1`, `"} 36`)
	r.api(http.MethodPost, hook+"/replay", `{"after":"now"}`).says(`"pending":0`, `"lag_seconds":0`)
	r.api(http.MethodDelete, hook, "").want(http.StatusNoContent)
	r.api(http.MethodGet, hook, "").want(http.StatusNotFound)

	document := decode[openAPI](r.api(http.MethodGet, "/openapi.json", ""))
	document.compare(t, "Webhook", document.Components.Schemas["Webhook"], reflect.TypeFor[service.Webhook]())
}

// The receiver is this test's own, and on loopback, which the guard refuses unless it is allowed.
func TestWebhooksPassTheAddressGuard(t *testing.T) {
	r, receiver := newRig(t, rigOptions{}), newSite(t, map[string]string{"/": "taken"})
	client, err := upstream.New(upstream.Config{})
	r.must(err)
	t.Cleanup(client.Close)
	r.parts.Webhooks = webhook.New(r.store, client, slog.New(slog.DiscardHandler))
	r.restart()
	r.api(http.MethodPost, "/webhooks", `{"url":"`+receiver.url+`/"}`).want(http.StatusBadRequest).says("--allow-net")
	hook, err := r.store.Push.CreateWebhook(t.Context(), push.WebhookSettings{URL: receiver.url + "/", Format: push.FormatJSON})
	r.must(err)
	if r.api(http.MethodPost, "/webhooks/"+hook.ID+"/test", "").says(`"ok":false`, "--allow-net"); len(receiver.requests("/")) > 0 {
		t.Error("the receiver was reached")
	}
}

func TestWebhookFormsKeepWhatWasTyped(t *testing.T) {
	r := newRig(t, rigOptions{}).withWebhooks()
	receiver := newSite(t, map[string]string{"/topic": "taken"})
	refused := r.formOf(r.page("/admin/webhooks"), "Make a webhook").send("name", "Phone", "url", "ntfy.sh/topic", "format", "ntfy").marks("url", "whole http")
	made := r.formOf(refused, "Make a webhook").send("url", receiver.url+"/topic").says("Phone", "shown only this once")
	r.follow(r.formOf(made, "Save").send("name", "Tablet")).says("Saved.", "Tablet")
	r.follow(r.formOf(made, "Send a test").send()).says("took the test")
	r.formOf(made, "Replay").send("since", "soon").marks("since", "must be a time")
}
