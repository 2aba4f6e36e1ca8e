package web

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"feedweir/store/feeds"
	"feedweir/web/service"
)

func (r *rig) view(id string) service.View {
	r.t.Helper()
	return decode[service.View](r.api(http.MethodGet, "/views/"+id, ""))
}

func TestThePreviewIsWhatTheAddressWillGive(t *testing.T) {
	r, _, clips, _ := viewRig(t)
	view := r.addView(`{"feeds":[%q],"query":"quick"}`, clips)
	editor := r.page("/admin/views/" + view.ID)
	widened := r.formOf(editor, "Preview").send("query", "").says("will give 1 entry", "Long talk Dropped: older than this change")
	r.api(http.MethodPost, "/views/preview?id="+view.ID, `{"feeds":["`+clips+`"]}`).says(`"total":1`, `"dropped_by":"needs_refill"`)
	r.api(http.MethodPost, "/views/preview?refill&id="+view.ID, `{"feeds":["`+clips+`"]}`).says(`"total":3`)
	r.follow(r.formOf(widened, "Save").send())
	r.serves(view.ID, "Quick one")
	r.wantEntries(view.ID, "q=long", "Long talk listed") // its history has what the window lacks

	refilled := r.formOf(r.page("/admin/views/"+view.ID), "Preview").send("refill", "on").says("will give 3 entries")
	r.follow(r.formOf(refilled, "Save").send())
	r.follow(r.formOf(r.page("/admin/views/"+view.ID), "Save").send("query", "typo"))
	r.follow(r.formOf(r.page("/admin/views/"+view.ID), "Save").send("query", ""))
	r.serves(view.ID, "Long talk", "Quick one", "Old talk")
}

func TestTwoTabsEachAddASource(t *testing.T) {
	r, _, clips, mirror := viewRig(t)
	view := r.addView(`{"folders":["Video / Short"]}`)
	first := r.formOf(r.page("/admin/views/"+view.ID), "Save")
	second := r.formOf(r.page("/admin/views/"+view.ID), "Save")
	first.fields.Del("folders")
	r.follow(first.send("feeds", clips))
	r.follow(second.send("feeds", mirror))
	if got := r.view(view.ID); !slices.Equal(got.Feeds, []string{clips, mirror}) || len(got.Folders) != 0 {
		t.Errorf("the view is %+v", got)
	}
}

func TestAViewOfAllFeedsTakesAPrivateOneOnlyByName(t *testing.T) {
	r, publisher, _, _ := viewRig(t)
	private := r.fetched(publisher.url+"/clips", `"bearer":"mine"`, `"folders":[["Video"]]`)
	r.follow(r.formOf(r.page("/admin/views/new?folders=Video"), "Save").send("all_feeds", "on", "name", "All")).says("from 2 feeds")
	r.api(http.MethodGet, "/views", "").says(`"all_feeds":true`, `"private":false`)
	if view := r.addView(`{"all_feeds":true,"feeds":[%q]}`, private); view.Sources != 3 || !view.Private {
		t.Errorf("the view is %+v", view)
	}
}

func TestTroubledSourcesAreNamed(t *testing.T) {
	r, publisher, clips, mirror := viewRig(t)
	r.inBackground(func(ctx context.Context) { r.store.Views.FollowViews(ctx) })
	dead := r.add(publisher.url+"/absent", `"title":"Dead"`, `"folders":[["Video"]]`)
	r.awaitPoll(dead)
	view := r.addView(`{"folders":["Video"]}`)
	r.api(http.MethodPost, "/feeds/"+clips+"/pause", "").want(http.StatusOK)
	r.api(http.MethodDelete, "/feeds/"+mirror, "").want(http.StatusNoContent)
	r.eventually("the removal is noticed", func() bool { return r.view(view.ID).TroubledSourceCount == 3 })
	r.page("/admin/views").says("Dead is failing", "Clips is paused", "Mirror was removed")
	r.page("/admin/views/"+view.ID).says("Sources that bring nothing new", "Dead failing", "Clips paused", "Mirror removed")
}

func TestTroubledSourcesAreFoundAmongMany(t *testing.T) {
	r := newRig(t, rigOptions{})
	var list strings.Builder
	for i := range 210 {
		fmt.Fprintf(&list, "https://many.example/%d\n", i)
	}
	r.importList(list.String())
	paused := r.add("https://many.example/paused", `"paused":true`)
	got := r.addView(`{"all_feeds":true}`).TroubledSources
	if len(got) != 1 || got[0].ID != paused || got[0].State != feeds.StatePaused {
		t.Errorf("got %+v", got)
	}
}

func TestAViewIsPutByName(t *testing.T) {
	r, _, clips, _ := viewRig(t)
	made := decode[service.View](r.api(http.MethodPut, "/views/named/My%20talks", `{"folders":["Video"],"query":"talk"}`).want(http.StatusCreated))
	again := decode[service.View](r.api(http.MethodPut, "/views/named/My%20talks", `{"feeds":["`+clips+`"]}`).want(http.StatusOK))
	if again.ID != made.ID || again.Name != "My talks" || again.Query != "" || len(again.Folders) != 0 {
		t.Errorf("%+v became %+v", made, again)
	}
	r.api(http.MethodPut, "/views/named/Other", `{"name":"Third","all_feeds":true}`).want(http.StatusBadRequest).says("differs")
	r.addView(`{"name":"My talks","all_feeds":true}`)
	r.api(http.MethodPut, "/views/named/My%20talks", `{"all_feeds":true}`).want(http.StatusConflict).says("2 views have that name")
}

func TestAViewsRedirectOutlastsItsEditor(t *testing.T) {
	r := newRig(t, rigOptions{})
	r.api(http.MethodPost, "/views", `{"all_feeds":true,"redirect_to":"nowhere"}`).want(http.StatusBadRequest).says("redirect_to")
	view := r.addView(`{"all_feeds":true,"redirect_to":"https://a.example/feed"}`)
	r.follow(r.formOf(r.page("/admin/views/"+view.ID), "Save").send("name", "Moved")).says("sent to https://a.example/feed for good")
	r.api(http.MethodPatch, "/views/"+view.ID, `{"name":"Loop","redirect_to":"`+view.ProxyURL+`"}`).want(http.StatusBadRequest).says("circle")
	r.api(http.MethodPatch, "/views/"+view.ID, `{"redirect_to":""}`).says(`"name":"Moved"`, `"redirect_to":""`)
	r.api(http.MethodGet, "/views", "").says(`"total":1`)
}

func TestAMergedViewSaysWhichEntriesLeftTheirFeed(t *testing.T) {
	r, publisher, clips, _ := viewRig(t)
	view := r.addView(`{"folders":["Video"],"limit":1}`)
	publisher.publish("/clips", strings.Replace(channel("Clips", "Long talk|/watch/1", "Quick one|/shorts/2"), "<item>",
		"<item><guid>New</guid><title>New</title><pubDate>30 Jan 2024 10:00 GMT</pubDate></item><item>", 1))
	r.poll(clips)
	r.wantEntries(view.ID, "q=old", "Old talk left")
	r.wantEntries(view.ID, "q=quick", "Quick one listed") // it is outside the view's window, but in its feed's
}
