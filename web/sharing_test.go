package web

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"feedweir/poller/fulltext"
	"feedweir/store/feeds"
	"feedweir/web/service"
)

// newMembersSite serves its pages to ann, with a password that begins with "good".
func newMembersSite(t *testing.T, pages map[string]string) (address string, withLogin func(password string) string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name, password, _ := r.BasicAuth(); name != "ann" || !strings.HasPrefix(password, "good") {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		fmt.Fprint(w, pages[r.URL.Path])
	}))
	t.Cleanup(server.Close)
	return server.URL, func(password string) string { return strings.Replace(server.URL, "://", "://ann:"+password+"@", 1) }
}

func TestEveryFormThatMakesAFeedPrivateNamesWhoIsCutOff(t *testing.T) {
	publisher := newSite(t, map[string]string{"/feed": rss("Notes", "a")})
	for name, send := range map[string]func(r *rig, id string) reply{
		"its settings": func(r *rig, id string) reply {
			return r.formOf(r.page("/admin/feeds/"+id), "Save").send("private", "on")
		},
		"credentials": func(r *rig, id string) reply {
			return r.formOf(r.page("/admin/feeds/"+id), "Save").send("bearer", "abc")
		},
		"adding it again": func(r *rig, _ string) reply {
			return r.formOf(r.page("/admin/add"), "Add").send("url", publisher.url+"/feed", "private", "on")
		},
		"a new address": func(r *rig, id string) reply {
			return r.formOf(r.page("/admin/feeds/"+id+"/address"), "Change").send("url", strings.Replace(publisher.url, "://", "://ann:pw@", 1)+"/feed")
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, rigOptions{}).withWebhooks().polling()
			id := r.add(publisher.url+"/feed", `"folders":[["Shared"]]`)
			r.awaitPoll(id)
			r.putFollow(r.newKey(`"scopes":["follow"]`), "mine", publisher.url+"/feed")
			r.addView(`{"name":"By folder","folders":[["Shared"]]}`)
			r.addView(`{"name":"By name","feeds":[%q]}`, id)
			r.api(http.MethodPost, "/webhooks", `{"name":"All","url":"`+publisher.url+`"}`).want(http.StatusCreated)

			asked := send(r, id).says("a key follows it as “mine”", "The view “By folder”", "The webhook “All”")
			if strings.Contains(asked.text(), "By name") || r.feed(id).Private() {
				t.Errorf("it acted before asking, or names a view that keeps the feed: %s", asked.text())
			}
			r.formOf(asked, "Make it private").send("new_address", "on").want(http.StatusSeeOther)
			if feed := r.feed(id); !feed.Private() || feed.OperatorAddress() == id {
				t.Errorf("it is private: %v, at %s", feed.Private(), feed.OperatorAddress())
			}
		})
	}
}

func TestAFeedIsPrivateUntilTheOperatorSaysOtherwise(t *testing.T) {
	publisher := newSite(t, map[string]string{"/feed": rss("Notes", "a")})
	r := newRig(t, rigOptions{}).polling()
	id := r.add(publisher.url+"/feed", `"bearer":"abc"`)
	r.awaitPoll(id)
	r.api(http.MethodPatch, "/feeds/"+id, `{"private":false}`).want(http.StatusBadRequest).says("while it has credentials")
	r.api(http.MethodPatch, "/feeds/"+id, `{"bearer":""}`).says(`"private":true`)
	asked := r.formOf(r.page("/admin/feeds/"+id), "Save").send("private", "").says("Its entries and history")
	r.follow(r.formOf(asked, "Make it public").send())
	if r.feed(id).Private() {
		t.Error("it is still private")
	}
	r.api(http.MethodPost, "/feeds", `{"url":"`+here+`/f/`+id+`","private":true}`).want(http.StatusOK).says(`"private":true`)
}

func TestGoodCredentialsAreReplacedOnlyByOnesThatWork(t *testing.T) {
	_, withLogin := newMembersSite(t, map[string]string{"/feed": rss("Members", "a")})
	r := newRig(t, rigOptions{}).polling()
	id := r.addOnPage("url", withLogin("good")+"/feed").ID
	wantPassword := func(want string) {
		t.Helper()
		if got := r.feed(id).Settings.Request.Password; got != want {
			t.Errorf("the password is %q, want %q", got, want)
		}
	}
	r.submit("/admin/add", "url", withLogin("bad")+"/feed", "twin", id).marks("username", "401")
	asked := r.formOf(r.page("/admin/feeds/"+id), "Save").send("password", "bad").says("were tried, and failed")
	wantPassword("good")
	r.follow(r.submit("/admin/add", "url", withLogin("good too")+"/feed", "twin", id))
	wantPassword("good too")
	r.follow(r.formOf(asked, "Replace them anyway").send())
	wantPassword("bad")
}

func TestCredentialsTypedWithASiteAreUsedOrExplained(t *testing.T) {
	elsewhere := newSite(t, map[string]string{"/feed": rss("Elsewhere", "a"), "/old": rss("Old", "a")})
	address, withLogin := newMembersSite(t, map[string]string{"/": linking("/feed"), "/feed": rss("Members", "a"), "/away": linking(elsewhere.url + "/feed")})
	r := newRig(t, rigOptions{}).polling()
	id := r.fetched(elsewhere.url + "/old")
	change := func(typed string) reply {
		asked := r.formOf(r.page("/admin/feeds/"+id+"/address"), "Change").send("url", typed)
		return r.formOf(asked, "Change").send()
	}
	change(withLogin("good")+"/away").marks("url", "The credentials were not sent to "+elsewhere.url)
	change(withLogin("good") + "/").want(http.StatusSeeOther)
	if feed := r.feed(id); feed.URL != address+"/feed" || feed.Settings.Request.Password != "good" {
		t.Errorf("it is at %s, with %+v", feed.URL, feed.Settings.Request)
	}
	r.follow(r.submit("/admin/add", "url", withLogin("good")+"/away")).says("Added.", "The credentials were not sent to "+elsewhere.url)
	for _, header := range elsewhere.requests("/feed") {
		if header.Get("Authorization") != "" {
			t.Error("the other site was sent the credentials")
		}
	}
}

func TestARedirectLeadsAway(t *testing.T) {
	r := newRig(t, rigOptions{})
	a := r.add("https://a.example/feed")
	b := r.add("https://b.example/feed", `"redirect_to":"`+here+`/f/`+a+`"`)
	replaced := decode[service.Feed](r.api(http.MethodPost, "/feeds/"+a+"/new-address", "")).ProxyURL
	for to, cause := range map[string]string{
		replaced:                              "in a circle",
		here + "/f/" + b:                      "in a circle",
		here + "/feed/https://a.example/feed": "in a circle",
		"https://ann:pw@c.example/":           "user name or password",
		"c.example/feed":                      "whole http or https address",
		"javascript:x()":                      "whole http or https address",
		`https://c.example/\r\nX: y`:          "whole http or https address",
	} {
		r.api(http.MethodPatch, "/feeds/"+a, `{"redirect_to":"`+to+`"}`).want(http.StatusBadRequest).says(cause)
	}
	r.api(http.MethodPost, "/feeds", `{"url":"https://d.example/","redirect_to":"`+here+`/feed/https://d.example/"}`).want(http.StatusBadRequest)
	r.api(http.MethodPatch, "/feeds/"+a, `{"redirect_to":"https://c.example/feed"}`).want(http.StatusOK)
	r.follow(r.formOf(r.page("/admin/feeds/"+a), "Save").send("title", "Kept")).says("Its readers are sent to https://c.example/feed for good.")
	r.api(http.MethodPost, "/send-back", "").says(`"unconfirmed":0`, `"skipped_total":2`)
}

func TestAViewsAddressIsReplacedAndRedirected(t *testing.T) {
	r := newRig(t, rigOptions{})
	view := r.addView(`{"name":"Mine","feeds":[%q]}`, r.add("https://a.example/feed"))
	replaced := decode[service.View](r.api(http.MethodPost, "/views/"+view.ID+"/new-address", ""))
	if replaced.ID != view.ID || replaced.ProxyURL == view.ProxyURL {
		t.Errorf("%s became %s", view.ProxyURL, replaced.ProxyURL)
	}
	r.api(http.MethodPost, "/feeds/"+view.ID+"/new-address", "").want(http.StatusNotFound)
	r.follow(r.formOf(r.page("/admin/views/"+view.ID+"/redirect"), "Save").send("redirect_to", "https://c.example/feed"))
	if got := service.RedirectOf(r.feed(view.ID).Settings); got != (service.Redirect{RedirectTo: "https://c.example/feed", RedirectTemporary: true}) {
		t.Errorf("got %+v", got)
	}
}

func TestAWebhookIsPutByName(t *testing.T) {
	r := newRig(t, rigOptions{}).withWebhooks()
	put := func(members string) reply { return r.api(http.MethodPut, "/webhooks/named/ci%2Fmain", "{"+members+"}") }
	address := `"url":"` + newSite(t, nil).url + `"`
	made := decode[service.Webhook](put(address + `,"headers":[{"name":"X-Token","value":"abc"}],"all_feeds":true`).want(http.StatusCreated))
	again := decode[service.Webhook](put(address + `,"headers":[{"name":"X-Token","value":"***"}]`).want(http.StatusOK))
	if made.Secret == "" || again.Secret != "" || again.ID != made.ID || again.Name != "ci/main" || again.AllFeeds || again.Headers[0].Value != "***" {
		t.Errorf("it was %+v, and then %+v", made, again)
	}
	if stored, err := r.store.Push.Webhook(t.Context(), made.ID); err != nil || stored.Settings.Headers[0].Value != "abc" {
		t.Errorf("stored %+v, %v", stored.Settings, err)
	}
	put(`"url":"` + newSite(t, nil).url + `","headers":[{"name":"X-Token","value":"***"}]`).want(http.StatusBadRequest).says("another host")
	put(address + `,"headers":[{"name":"Host","value":"a"}]`).want(http.StatusBadRequest).says("set by feedweir")
	put(address + `,"name":"other"`).want(http.StatusBadRequest)
	put(address + `,"key":"unknown"`).want(http.StatusBadRequest).says("no key has that id")
	put(address + `,"key":"` + r.newKey(`"scopes":["read"]`).ID + `"`).want(http.StatusBadRequest).says("lacks the events scope")
	r.api(http.MethodPost, "/webhooks", `{"name":"ci/main",`+address+`}`)
	put(address).want(http.StatusConflict)
}

func TestAWebhooksFilterWarnsAndNeverWidens(t *testing.T) {
	r := newRig(t, rigOptions{}).withWebhooks()
	r.add("https://a.example/feed", `"folders":[["News","Local"]]`)
	paid := r.add("https://b.example/feed", `"folders":[["Paid"]]`, `"private":true`)
	key := r.newKey(`"scopes":["read","events"]`)
	body := fmt.Sprintf(`{"url":%q,"folders":["News","Nwes","Paid"],"feeds":[%q],"key":%q}`, newSite(t, nil).url, paid, key.ID)
	hook := decode[service.Webhook](r.api(http.MethodPost, "/webhooks", body))
	if len(hook.Warnings) != 2 || !strings.Contains(hook.Warnings[0], "“Nwes”") || !strings.Contains(hook.Warnings[1], "“Paid” is private") {
		t.Errorf("it warns of %q", hook.Warnings)
	}
	r.api(http.MethodDelete, "/feeds/"+paid, "")
	r.api(http.MethodDelete, "/keys/"+key.ID, "")
	r.follow(r.formOf(r.page("/admin/webhooks/"+hook.ID).says("was removed"), "Save").send("name", "Renamed"))
	r.api(http.MethodGet, "/webhooks/"+hook.ID, "").says(`"name":"Renamed"`, `"key":"`+key.ID, `"feeds":["`+paid)
	r.api(http.MethodPost, "/webhooks/"+hook.ID+"/set-aside/nonsense/resend", "").want(http.StatusNotFound)
}

func TestAFeedsPageTellsOfHiddenEntriesAndMissingIDs(t *testing.T) {
	r := newRig(t, rigOptions{})
	id := r.add("https://a.example/feed")
	r.page("/admin/feeds/" + id + "/address").says("do not arrive again")
	r.change(id, func(feed *feeds.Feed) {
		feed.Edition.LacksIDs = true
		feed.Edition.Archive.Hidden = 3
	})
	r.page("/admin/feeds/" + id).says("3 held or withdrawn")
	if text := r.page("/admin/feeds/" + id + "/address").says("may show them again").text(); strings.Contains(text, "do not arrive again") {
		t.Errorf("it still promises: %s", text)
	}
}

func TestShorteningHistoryAndGoingPrivateAreBothAskedAbout(t *testing.T) {
	publisher := newSite(t, map[string]string{"/feed": rss("Notes", "a")})
	r := newRig(t, rigOptions{}).polling()
	id := r.fetched(publisher.url + "/feed")
	r.putFollow(r.newKey(`"scopes":["follow"]`), "mine", publisher.url+"/feed")
	first := r.formOf(r.page("/admin/feeds/"+id), "Save").send("retention", "1 day", "private", "on").says("cannot be undone")
	second := r.formOf(first, "Limit it").send().says("These keys lose it")
	if got := r.feed(id).Settings; got.Retention != nil || got.Private {
		t.Errorf("it acted before the last answer: %+v", got)
	}
	r.follow(r.formOf(second, "Make it private").send()).says("Saved.")
	r.follow(r.formOf(r.page("/admin/feeds/"+id), "Save").send("retention", "2 days")).says("Saved.")
}

// echoedSelector previews an article that holds its selector.
type echoedSelector struct{}

func (echoedSelector) Preview(_ context.Context, _, selector string) (fulltext.Preview, error) {
	return fulltext.Preview{Title: "Latest", Link: "https://a.example/1", HTML: `<p>Found by ` + selector + `</p><img src="a.png">`}, nil
}

func TestFullTextIsPreviewedBeforeItIsSaved(t *testing.T) {
	r := newRig(t, rigOptions{})
	r.parts.FullText = echoedSelector{}
	r.restart()
	id := r.add("https://a.example/feed")
	form := r.formOf(r.page("/admin/feeds/"+id), "Save")
	form.send("selector", "[[").marks("selector", "CSS selector")
	form.action += "/article"
	form.send("selector", "[[").marks("selector", "CSS selector")
	preview := form.send("title", "Typed", "full_text", "on", "selector", ".post").says("Found by .post", "1 picture")
	if r.feed(id).Settings.FullText {
		t.Error("the preview saved the setting")
	}
	save := r.formOf(preview, "Save")
	save.action = "/admin/feeds/" + id
	r.follow(save.send())
	if got := r.feed(id).Settings; !got.FullText || got.Selector != ".post" || got.Title != "Typed" {
		t.Errorf("got %+v", got)
	}
}
