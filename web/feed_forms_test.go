package web

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"feedweir/store/accounts"
	"feedweir/store/events"
	"feedweir/store/push"
	"feedweir/web/service"
)

func TestAMergeKeepsTheLiveFeedAndCanBeUndone(t *testing.T) {
	publisher := newSite(t, map[string]string{
		"/stuck": strings.ReplaceAll(channel("Former name", "Post|/1"), "2024", "2020"), "/live": channel("Live", "Later|/2"),
		"/bare": "<rss><channel><title>Bare</title><item><title>Post</title></item></channel></rss>",
	})
	r := newRig(t, rigOptions{}).polling()
	stuck := r.fetched(publisher.url + "/stuck")
	live := r.fetched(publisher.url + "/live")
	r.page("/admin/merge?id=" + live + "&id=" + r.fetched(publisher.url+"/bare")).says("/bare have no ids")

	page := r.page("/admin/merge?id=" + stuck + "&id=" + live).says("newest entry")
	if strings.Contains(page.text(), "have no ids") {
		t.Errorf("it warns of feeds that have ids: %s", page.text())
	}
	r.follow(r.formOf(page, "Merge").send())
	for _, search := range []string{"former+name", "/stuck"} {
		r.api(http.MethodGet, "/feeds?q="+search, "").says(`"total":1`, `"id":"`+live)
	}
	r.follow(r.submit("/admin/feeds/"+stuck+"/unmerge")).says("The merge is undone", publisher.url+"/stuck")
	r.api(http.MethodPost, "/feeds/"+stuck+"/unmerge", "").want(http.StatusConflict).says("not merged")
	r.api(http.MethodPost, "/feeds/"+stuck+"/merge", `{"into":"`+live+`"}`).want(http.StatusOK)
	r.api(http.MethodPost, "/feeds/"+stuck+"/unmerge", "").want(http.StatusOK).says(`"id":"` + stuck)
}

func TestTooManyFeedsToMergeComeBackTicked(t *testing.T) {
	r := newRig(t, rigOptions{})
	fields := []string{"action", "merge"}
	for i := range service.MaxGroup + 1 {
		fields = append(fields, "id", r.add(fmt.Sprint("https://a.example/", i)))
	}
	form := r.formOf(r.submit("/admin/feeds", fields...).want(http.StatusBadRequest).says("untick 1"), "Merge…")
	form.fields["id"] = form.fields["id"][1:]
	r.follow(form.send()).says("Merge 12 feeds")
}

func TestARemovalFirstNamesWhatGoesWithIt(t *testing.T) {
	r, publisher, clips, mirror := viewRig(t)
	r.addView(`{"name":"Short films","folders":["Video / Short"]}`)
	r.addView(`{"name":"Unrelated","folders":["Text"]}`)
	r.api(http.MethodPost, "/feeds/"+mirror+"/merge", `{"into":"`+clips+`"}`).want(http.StatusOK)
	for name, filter := range map[string]events.Filter{"Team chat": {Feeds: []string{mirror}}, "Unrelated": {Folders: [][]string{{"Text"}}}} {
		_, _, err := r.store.Push.PutNamedWebhook(t.Context(), push.WebhookSettings{Name: name, URL: publisher.url + "/hook", Filter: filter})
		r.must(err)
	}
	_, _, err := r.store.Accounts.NewKey(t.Context(), accounts.KeySettings{Name: "Ann’s bot", Scopes: accounts.ScopeEvents, AllFeeds: true})
	r.must(err)
	question := r.submit("/admin/feeds", "action", "remove", "id", clips).says(
		publisher.url+"/mirror, served at "+here+"/f/"+mirror, "Short films", "Team chat", "Ann’s bot")
	if strings.Contains(question.text(), "Unrelated") {
		t.Errorf("it names what does not use the feed: %s", question.text())
	}
	r.follow(r.formOf(question, "Remove").send()).says("Removed 1 feed")
}

func TestABulkChangeAppliesToWhatWasCounted(t *testing.T) {
	r := newRig(t, rigOptions{})
	counted := r.add("https://videos.example/1")
	form := r.formOf(r.page("/admin/bulk?q=videos").says("Change 1 feed"), "Apply")
	later := r.add("https://videos.example/2")
	form.send("add_folder", " / ").want(http.StatusBadRequest).marks("add_folder", "needs a name").says("Change 1 feed")
	form.send("min_interval", "0").want(http.StatusBadRequest).marks("min_interval", "cannot be 0")
	question := form.send("add_folder", "Tech  /  Rust /", "retention", "1 day").says("Limit the history of 1 feed?", "cannot be undone")
	progress := r.formOf(question, "Apply").send()
	r.eventually("it is done", func() bool { return strings.Contains(r.follow(progress).text(), "Changed 1 feed") })
	if got := r.feed(counted).Settings.Folders; len(got) != 1 || !slices.Equal(got[0], []string{"Tech", "Rust"}) || r.feed(later).Settings.Folders != nil {
		t.Errorf("the folders are %q and %q", got, r.feed(later).Settings.Folders)
	}

	r.api(http.MethodPatch, "/feeds?q=%CC%81", `{"paused":true}`).want(http.StatusBadRequest).says("only accents")
	r.api(http.MethodGet, "/feeds?q=%CC%81", "").says(`"total":0`)
}

func TestAFolderIsWrittenOneWayEverywhere(t *testing.T) {
	r := newRig(t, rigOptions{})
	r.importList(`<opml><body><outline text="Music"><outline text="AC/DC"><outline xmlUrl="https://a.example/"/></outline></outline></body></opml>`)
	r.add("https://b.example/")
	r.changeAll("host=B.example", `{"add_folder":" Music  / AC/DC /"}`)
	r.add("https://c.example/", `"folders":[["Music","AC","DC"]]`)
	const typed = "Music  /  AC/DC /"
	r.api(http.MethodGet, "/feeds?folder="+url.QueryEscape(typed), "").says(`"total":2`)
	if view := r.addView(`{"folders":[%q]}`, typed); view.Sources != 2 {
		t.Errorf("the view has %d sources", view.Sources)
	}
	r.page("/admin/views/new?folders=" + url.QueryEscape(typed)).says("Music / AC/DC folder of 2 feeds")
	if page := r.page("/admin/feeds?folder=" + url.QueryEscape(typed)); strings.Count(page.Body.String(), `<option value="Music`) != 4 {
		t.Errorf("the list offers a look-alike folder: %s", page.text())
	}
}

func TestAFolderHasALimitOfDepth(t *testing.T) {
	r := newRig(t, rigOptions{})
	id := r.add("https://a.example/")
	deep := "[" + strings.Repeat(`"a",`, 19_999) + `"a"]`
	for _, got := range []reply{
		r.api(http.MethodPost, "/feeds", `{"url":"https://b.example/","folders":[`+deep+`]}`),
		r.api(http.MethodPatch, "/feeds/"+id, `{"folders":[`+deep+`]}`),
		r.api(http.MethodPatch, "/feeds?all", `{"add_folder":`+deep+`}`),
		r.api(http.MethodPost, "/views", `{"folders":[`+deep+`]}`),
		r.api(http.MethodPost, "/opml", "<opml>"+strings.Repeat(`<outline text="a">`, 20_000)),
	} {
		got.want(http.StatusBadRequest).says("256 deep")
	}
	widest := "[" + strings.Repeat(`"`+strings.Repeat("a", 1000)+`",`, 255) + `"a"]`
	r.api(http.MethodPatch, "/feeds/"+id, `{"folders":[`+widest+`]}`).want(http.StatusOK)
}

func TestAnImportSkipsMailAddresses(t *testing.T) {
	job := newRig(t, rigOptions{}).importList("mailto:a@e.example\nb@e.example\nhttps://a.example/\n")
	if job.Added != 1 || len(job.Skips) != 2 || !strings.Contains(job.Skips[0].Cause, "mail") {
		t.Errorf("got %+v", job)
	}
}

func TestAGapOfZeroIsNotSaidToBeSaved(t *testing.T) {
	r := newRig(t, rigOptions{})
	form := r.formOf(r.page("/admin/hosts/a.example"), "Save")
	form.send("gap", "0").want(http.StatusBadRequest).marks("gap", "cannot be 0")
	r.follow(form.send("gap", "1ms")).says("Saved.")
	r.api(http.MethodPatch, "/hosts/a.example", `{"gap":"0s"}`).want(http.StatusBadRequest).says("cannot be 0")
	r.api(http.MethodGet, "/hosts", "").says(`"effective_gap":"1ms"`)
	r.api(http.MethodPatch, "/hosts/a.example", `{"gap":""}`).says(`"effective_gap":"1s"`)
}

func TestAHostsFeedsInheritFullText(t *testing.T) {
	r := newRig(t, rigOptions{})
	id := r.add("https://a.example/")
	r.follow(r.formOf(r.page("/admin/hosts/a.example"), "Save").send("full_text", "on"))
	r.api(http.MethodPatch, "/hosts/a.example", `{"http1":true}`).says(`"full_text":true`)
	if !r.feed(id).Effective().FullText {
		t.Error("the feed does not have its host's setting")
	}
}

func TestTheOverviewTellsOfEventsThatAreSetAside(t *testing.T) {
	r := newRig(t, rigOptions{})
	hook, err := r.store.Push.CreateWebhook(t.Context(), push.WebhookSettings{URL: "https://chat.example/S3CRET"})
	r.must(err)
	r.api(http.MethodGet, "/overview", "").says(`"warnings":[]`)
	_, err = r.store.Push.ChangeWebhook(t.Context(), hook.ID, func(hook *push.Webhook) error {
		hook.SetAside = 2
		return nil
	})
	r.must(err)
	r.page("/admin/").says("The webhook “chat.example” has set aside 2 events")
}
