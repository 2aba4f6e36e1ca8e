package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"feedweir/web/service"
)

// channel returns an RSS feed. Each item is a title, a path and further fields, parted by "|", the newest first.
func channel(title string, items ...string) string {
	feed := `<rss xmlns:itunes="http://www.itunes.com/dtds/podcast-1.0.dtd"><channel><title>` + title + "</title>"
	for i, item := range items {
		parts := append(strings.Split(item, "|"), "")
		feed += fmt.Sprintf("<item><guid>%s</guid><title>%[1]s</title><link>https://videos.example%s</link><pubDate>%d Jan 2024 10:00 GMT</pubDate>%s</item>",
			parts[0], parts[1], 28-i, parts[2])
	}
	return feed + "</channel></rss>"
}

// viewRig has the feeds Clips, in Video / Short, and Mirror, in Video, which repeats one of its entries.
func viewRig(t *testing.T) (r *rig, publisher *site, clips, mirror string) {
	publisher = newSite(t, map[string]string{
		"/clips":  channel("Clips", "Long talk|/watch/1", "Quick one|/shorts/2", "Old talk|/watch/3"),
		"/mirror": channel("Mirror", "Talk again|/watch/3?utm_source=x"),
	})
	r = newRig(t, rigOptions{}).polling()
	clips, mirror = r.add(publisher.url+"/clips", `"folders":[["Video","Short"]]`), r.add(publisher.url+"/mirror", `"folders":[["Video"]]`)
	r.awaitPoll(clips)
	r.awaitPoll(mirror)
	return r, publisher, clips, mirror
}

func (r *rig) addView(format string, args ...any) service.View {
	r.t.Helper()
	return decode[service.View](r.api(http.MethodPost, "/views", fmt.Sprintf(format, args...)).want(http.StatusCreated))
}

// serves checks the titles in a view's document.
func (r *rig) serves(id string, want ...string) {
	r.t.Helper()
	reading, err := r.store.History.Read(r.t.Context(), id)
	r.must(err)
	var got []string
	for i := range reading.Body.Len() {
		got = append(got, reading.Body.Entry(i).Item().Title)
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("the view has %q, want %q", got, want)
	}
}

func TestAViewIsMadeChangedAndRemovedByTheAPI(t *testing.T) {
	r, publisher, clips, _ := viewRig(t)
	view := r.addView(`{"feeds":[%q],"query":"-link:/shorts/"}`, publisher.url+"/clips")
	if view.Name != "Clips" || !slices.Equal(view.Feeds, []string{clips}) || view.Entries != 2 || view.ProxyURL != here+"/f/"+view.ID {
		t.Errorf("the view is %+v", view)
	}
	r.serves(view.ID, "Long talk", "Old talk")

	r.api(http.MethodPatch, "/views/"+view.ID, `{"query":"-old"}`).says(`"name":"Clips"`, clips)
	r.serves(view.ID, "Long talk")
	r.api(http.MethodPost, "/views/"+view.ID+"/refill", "").says(`"entries":2`)
	r.serves(view.ID, "Long talk", "Quick one")

	r.api(http.MethodDelete, "/views/"+clips, "").want(http.StatusNotFound)
	r.api(http.MethodDelete, "/views/"+view.ID, "").want(http.StatusNoContent)
	r.api(http.MethodGet, "/views/"+view.ID, "").want(http.StatusNotFound)
	r.api(http.MethodGet, "/feeds", "").says(`"total":2`)
}

func TestAFolderIsNamedAsATextOrAPath(t *testing.T) {
	r, _, _, _ := viewRig(t)
	for folders, sources := range map[string]int{`["Video"]`: 2, `["Video / Short"]`: 1, `[["Video","Short"]]`: 1, `[["Video / Short"]]`: 0} {
		if view := r.addView(`{"folders":%s}`, folders); view.Sources != sources {
			t.Errorf("%s has %d sources, want %d", folders, view.Sources, sources)
		}
	}
}

func TestAPreviewSaysWhatDropsEachEntry(t *testing.T) {
	r, _, _, _ := viewRig(t)
	p := decode[service.ViewPreview](r.api(http.MethodPost, "/views/preview", `{"folders":["Video"],"query":"talk OR one -link:\"/shorts/\"","dedupe":true,"limit":1}`))
	var got []string
	for _, e := range p.Entries {
		got = append(got, fmt.Sprint(e.Title, " ", e.Kept, " ", e.Cause, e.Term))
	}
	slices.Sort(got)
	want := []string{"Long talk true ", "Old talk false limit", `Quick one false query-link:"/shorts/"`, "Talk again false duplicate"}
	if !slices.Equal(got, want) || p.Kept != 1 || p.Dropped != 3 {
		t.Errorf("the preview is %+v", p)
	}
	r.api(http.MethodGet, "/views", "").says(`"views":[]`)
}

func TestABadViewIsRefusedWithItsCause(t *testing.T) {
	r, publisher, clips, _ := viewRig(t)
	saved := r.addView(`{"feeds":[%q]}`, clips)
	for body, cause := range map[string]string{
		`{"feeds":[]}`:       "needs a feed or a folder",
		`{"feeds":["nope"]}`: "no feed with the id",
		`{"feeds":["` + publisher.url + `/other"]}`: "add it first",
		`{"feeds":["` + saved.ID + `"]}`:            "is a view",
		`{"folders":[" "]}`:                         "no name",
		`{"folders":[1]}`:                           "cannot be a JSON number",
		`{"folders":["a"],"query":"é (b"}`:          "at character 3",
		`{"folders":["a"],"limit":-1}`:              "limit",
		`{"folders":["a"],"filter":"b"}`:            "unknown field",
	} {
		r.api(http.MethodPost, "/views", body).want(http.StatusBadRequest).says(cause)
		r.api(http.MethodPost, "/views/preview", body).want(http.StatusBadRequest).says(cause)
		r.api(http.MethodPatch, "/views/"+saved.ID, body).want(http.StatusBadRequest).says(cause)
	}
	if list := decode[service.ViewList](r.api(http.MethodGet, "/views", "")); !reflect.DeepEqual(list.Views, []service.View{saved}) {
		t.Errorf("the views are %+v, want %+v", list.Views, saved)
	}
}

func TestViewsAreListedSearchedAndExported(t *testing.T) {
	r, _, clips, _ := viewRig(t)
	zebra, emile := r.addView(`{"name":"Zebra","folders":["Video"]}`), r.addView(`{"name":"Émile","feeds":[%q],"query":"talk"}`, clips)
	for search, want := range map[string]string{"": "Émile Zebra", "emile": "Émile", "TALK": "Émile", "video": "Zebra", zebra.ProxyURL: "Zebra", "none": ""} {
		var names []string
		for _, view := range decode[service.ViewList](r.api(http.MethodGet, "/views?q="+search, "")).Views {
			names = append(names, view.Name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%q finds %q, want %q", search, got, want)
		}
	}
	for _, query := range []string{"", "?original"} {
		list := r.api(http.MethodGet, "/opml"+query, "").says("2 views").text()
		if places := placesIn(t, list); len(places) != 4 || !slices.Contains(places, place{"/Views", "Émile", emile.ProxyURL}) {
			t.Errorf("the export%s holds %q", query, places)
		}
	}
}

func TestViewCallsAnswerAsDocumented(t *testing.T) {
	r, _, _, _ := viewRig(t)
	document := decode[openAPI](r.api(http.MethodGet, "/openapi.json", ""))
	const body = `{"folders":["Video"]}`
	id, view := r.addView(body).ID, reflect.TypeFor[service.View]()
	for call, reply := range map[string]reflect.Type{
		"get /views": reflect.TypeFor[service.ViewList](), "post /views/preview": reflect.TypeFor[service.ViewPreview](),
		"post /views": view, "get /views/{id}": view, "patch /views/{id}": view, "post /views/{id}/refill": view,
	} {
		method, route, _ := strings.Cut(call, " ")
		got := r.api(strings.ToUpper(method), strings.Replace(route, "{id}", id, 1), body)
		var op operation
		r.must(json.Unmarshal(document.Paths["/api/v1"+route][method], &op))
		document.compare(t, call, op.Responses[strconv.Itoa(got.Code)].Content["application/json"].Schema, reply)
	}
}
