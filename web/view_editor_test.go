package web

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"feedweir/store/feeds"

	"golang.org/x/net/html"
	"pgregory.net/rapid"

	"feedweir/web/service"
)

func TestTheEditorPreviewsAndSavesWithoutAScript(t *testing.T) {
	r, _, clips, _ := viewRig(t)
	page := r.page("/admin/views/new").says("Tick a feed", "Video folder of 2 feeds", "Video / Short folder of 1 feed", "Mirror")
	if found := r.formOf(page, "Find").send("find", "CLIP").says("Clips"); strings.Contains(found.text(), "Mirror") {
		t.Errorf("the search lists another feed: %s", found.text())
	}
	page = r.formOf(page, "No YouTube Shorts").send("feeds", clips).says("keeps 2 and drops 1", `Quick one Dropped by -link:"/shorts/"`)
	page = r.formOf(page, "No YouTube Shorts").send()
	r.api(http.MethodGet, "/views", "").says(`"total":0`)

	save := r.formOf(page, "Save")
	save.send("name", "Talks")
	r.follow(save.send("name", "Talks")).says("Saved.", "2 entries from 1 feed")
	views := decode[service.ViewList](r.api(http.MethodGet, "/views", "")).Views
	if len(views) != 1 || views[0].Query != `-link:"/shorts/"` {
		t.Fatalf("a double click made %+v", views)
	}

	question := r.formOf(r.page("/admin/views/"+views[0].ID), "Remove").send().says("Remove the view “Talks”?")
	r.follow(r.formOf(question, "Remove").send()).says("Removed.", "Filter a feed, or merge several")
}

func TestARefusedViewKeepsWhatWasTyped(t *testing.T) {
	r, _, clips, _ := viewRig(t)
	form := r.formOf(r.page("/admin/views/new?name=Mine&dedupe=on"), "Save")
	form.send().want(http.StatusBadRequest).says("needs a feed or a folder")
	form.send("feeds", clips, "limit", "many").want(http.StatusBadRequest).marks("limit", "whole number")
	page := form.send("feeds", clips, "query", "a\r\nb )").want(http.StatusBadRequest).marks("query", "at character 5")
	if !strings.Contains(page.Body.String(), "b <mark>)</mark>") {
		t.Errorf("the fault is not marked: %s", page.Body)
	}
	r.follow(r.formOf(page, "Save").send("query", "talk", "limit", "1,000"))
	r.api(http.MethodGet, "/views", "").says(`"name":"Mine","feeds":["`+clips+`"]`, `"query":"talk","dedupe":true,"limit":1000`)
}

func TestAStaleEditorSavesOnlyWhatWasChanged(t *testing.T) {
	r, _, clips, mirror := viewRig(t)
	view := r.addView(`{"feeds":[%q,%q],"query":"long"}`, clips, mirror)
	stale := r.formOf(r.page("/admin/views/"+view.ID), "Save")
	r.api(http.MethodPatch, "/views/"+view.ID, `{"name":"Newer","feeds":["`+clips+`"]}`).want(http.StatusOK)
	r.follow(stale.send("query", "talk", "refill", "on")).says("with the older entries")
	r.api(http.MethodGet, "/views/"+view.ID, "").says(`"name":"Newer","feeds":["`+clips+`"]`, `"query":"talk"`)
	r.serves(view.ID, "Long talk", "Old talk")
}

func TestAViewOutlastsOneOfItsFeeds(t *testing.T) {
	r, _, clips, mirror := viewRig(t)
	view := r.addView(`{"feeds":[%q,%q]}`, clips, mirror)
	r.api(http.MethodDelete, "/feeds/"+mirror, "").want(http.StatusNoContent)
	page := r.page("/admin/views/"+view.ID).says("A feed that is no longer here", "keeps 3")
	r.follow(r.formOf(page, "Save").send("name", "Left")).says("Saved.")
	r.page("/admin/views/" + view.ID + "/entries").says("Long talk")
}

func TestStartingPointsDoWhatTheySay(t *testing.T) {
	const episode = `<enclosure url="https://videos.example/a.mp3" type="audio/mpeg"/><itunes:duration>`
	publisher := newSite(t, map[string]string{"/feed": channel("Mixed",
		"Short|/shorts/1|"+episode+"21:00</itunes:duration>", "Sponsored: socks|/2|"+episode+"21:00</itunes:duration>",
		"Socks|/3|<category>Sponsored</category>"+episode+"21:00</itunes:duration>", "Season 2 TRAILER|/4|"+episode+"21:00</itunes:duration>",
		"Text about shorts|/my-shorts/5", "Brief|/6|"+episode+"19:00</itunes:duration>")})
	r := newRig(t, rigOptions{}).polling()
	id := r.add(publisher.url + "/feed")
	r.awaitPoll(id)
	drops := map[string][]string{
		"No YouTube Shorts": {"Short"}, "No sponsored posts": {"Sponsored: socks", "Socks"}, "No trailers": {"Season 2 TRAILER"},
		"Only audio and video": {"Text about shorts"}, "Only over 20 minutes": {"Text about shorts", "Brief"},
	}
	tried := 0
	for button := range r.page("/admin/views/new").dom().Descendants() {
		if attributeOf(button, "name") != "start" {
			continue
		}
		tried++
		label := button.FirstChild.Data
		var dropped []string
		for _, e := range decode[service.ViewPreview](r.api(http.MethodPost, "/views/preview", fmt.Sprintf(`{"feeds":[%q],"query":%q}`, id, attributeOf(button, "value")))).Entries {
			if !e.Kept {
				dropped = append(dropped, e.Title)
			}
		}
		if len(dropped) == 0 || !slices.Equal(dropped, drops[label]) {
			t.Errorf("%s drops %q", label, dropped)
		}
	}
	if tried != len(drops) {
		t.Errorf("the editor offers %d starting points", tried)
	}
}

func TestAnyFolderSurvivesTheForm(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		folder := service.FolderPath(rapid.SliceOfN(rapid.StringMatching(`(a| / |/|%|2F|25){1,5}`), 1, 3).Draw(t, "folder"))
		if got := feeds.ParseFolder(folder.String()); !slices.Equal(got, feeds.CleanFolder(folder)) {
			t.Fatalf("%q came back as %q", folder, got)
		}
	})
}

func TestEveryKeptEntryCanBeBrowsedAndFound(t *testing.T) {
	var old []string
	for n := range 50 {
		old = append(old, fmt.Sprint("Post-", n, "."))
	}
	publisher := newSite(t, map[string]string{"/feed": rss("Notes", append(old, "Crème brûlée")...)})
	r := newRig(t, rigOptions{}).polling()
	id := r.add(publisher.url + "/feed")
	r.awaitPoll(id)
	publisher.publish("/feed", rss("Notes", "Fresh", old[0]))
	r.api(http.MethodPost, "/feeds/"+id+"/fetch", "")
	path := "/admin/feeds/" + id + "/entries"
	r.eventually("the new entry is listed", func() bool { return strings.Contains(r.page(path).text(), "Fresh") })

	var titles []string
	for next := "?"; next != ""; {
		page := r.page(path + next)
		next = ""
		for node := range page.dom().Descendants() {
			if node.Data == "h2" && node.Parent.Data == "article" {
				titles = append(titles, textOf(node))
			} else if attributeOf(node, "rel") == "next" {
				next = attributeOf(node, "href")
			}
		}
	}
	if want := slices.Concat([]string{"Fresh"}, old, []string{"Crème brûlée"}); !slices.Equal(titles, want) {
		t.Errorf("the pages list %q", titles)
	}
	r.page(path+"?q=creme").says("Crème brûlée", "no longer in the feed", "Make a view of this search")
	r.page(path + "?q=absent").says("No kept entry matches")
	r.send(http.MethodGet, path+"?q="+url.QueryEscape(`a "b`), "", "Cookie", r.login).want(http.StatusBadRequest).says("at character 3")
	r.send(http.MethodGet, path+"?from=x", "", "Cookie", r.login).want(http.StatusBadRequest)
}

func TestEntriesAreShownAsTextAsTheirPublisherWroteThem(t *testing.T) {
	const markup, secret = `"></textarea><b id=injected>&amp;`, "S3CRET-TOKEN"
	const tokened = "https://videos.example/1?token=" + secret
	escaped := html.EscapeString(markup)
	content := html.EscapeString(`<p id=injected>First ` + escaped + `<script>x()</script><p>` + strings.Repeat("word ", 60) + tokened)
	publisher := newSite(t, map[string]string{"/feed": `<feed xmlns="http://www.w3.org/2005/Atom"><title>` + escaped + `</title>
		<entry><id>1</id><title>` + escaped + `</title><link href="javascript:x()"/><link rel="enclosure" href="` + tokened + `" type="` + escaped + `"/>
		<author><name>` + escaped + `</name></author><category term="` + escaped + `"/><content type="html">` + content + `</content></entry>
		<entry><id>2</id><title>` + tokened + `</title><link href="` + tokened + `"/></entry></feed>`})
	r := newRig(t, rigOptions{}).polling()
	id := r.add(publisher.url+"/feed?token="+secret, fmt.Sprintf(`"folders":[[%q]]`, markup))
	r.awaitPoll(id)
	view := r.addView(`{"name":%[1]q,"folders":[[%[1]q]],"query":"-/\"><b id=injected>/"}`, markup)
	for _, path := range []string{"/views", "/views/" + view.ID, "/views/" + view.ID + "/entries", "/feeds/" + id + "/entries"} {
		page := r.page("/admin" + path).says(markup)
		for node := range page.dom().Descendants() {
			if attributeOf(node, "id") == "injected" || strings.HasPrefix(attributeOf(node, "href"), "javascript") {
				t.Errorf("%s has the element %s %v", path, node.Data, node.Attr)
			}
		}
		if body := page.Body.String(); strings.Contains(body, "x()") {
			t.Errorf("%s shows a script: %s", path, body)
		}
		if strings.HasSuffix(path, "/entries") {
			page.says("First "+markup, "word "+tokened)
		}
	}
}
