package web

import (
	"context"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"feedweir/web/service"
)

func TestEveryFormThatActsCanBeToldFromItsRepeat(t *testing.T) {
	r := newRig(t, rigOptions{})
	r.importList("https://example.com/feed")
	forms := 0
	r.everyPage(func(path string, page reply) {
		for node := range page.dom().Descendants() {
			if action := attributeOf(node, "action"); attributeOf(node, "method") == "post" && action != "/admin/logout" && !strings.HasPrefix(action, "/admin/keys") {
				if forms++; !fieldsOf(node, nil).Has("once") {
					t.Errorf(`on %s, the form for %s lacks {{template "once"}}`, path, action)
				}
			}
		}
	})
	if forms < 6 {
		t.Errorf("only %d forms were found", forms)
	}
}

func TestFormActsOnce(t *testing.T) {
	r := newRig(t, rigOptions{})
	var clicks sync.WaitGroup
	replies := make([]reply, 3)
	for i := range 2 {
		clicks.Go(func() { replies[i] = r.submit("/admin/keys", "once", "a", "scopes", "read", "name", "phone") })
	}
	clicks.Wait()
	replies[2] = r.submit("/admin/keys", "once", "a", "scopes", "read", "name", "phone") // a reload
	for _, got := range replies {
		if got.says("/k/").text() != replies[0].text() {
			t.Errorf("a repeat showed %s", got.text())
		}
	}
	r.restart() // another node, or this one after a restart
	r.follow(r.submit("/admin/keys", "once", "a", "scopes", "read", "name", "phone")).says("had been sent before", "Make a key")
	r.submit("/admin/keys", "once", "a", "scopes", "read", "name", "laptop") // back, and another name
	if keys := strings.Count(r.api(http.MethodGet, "/keys", "").text(), `"name"`); keys != 2 {
		t.Errorf("there are %d keys, want 2", keys)
	}
}

func TestFormGoesOnIfTheBrowserLeaves(t *testing.T) {
	publisher := newSite(t, map[string]string{"/": linking("/feed"), "/feed": rss("Notes", "a")})
	r := newRig(t, rigOptions{}).polling()
	form := r.formOf(r.page("/admin/add?url="+publisher.url), "Add")
	left, leave := context.WithCancel(t.Context())
	defer leave()
	first := httptest.NewRequestWithContext(left, http.MethodPost, here+form.action, strings.NewReader(form.fields.Encode()))
	first.Header = http.Header{"Cookie": {r.login}, "Content-Type": {"application/x-www-form-urlencoded"}}

	publisher.mu.Lock() // it answers nothing meanwhile
	var clicks sync.WaitGroup
	clicks.Go(func() { r.ServeHTTP(httptest.NewRecorder(), first) })
	r.eventually("the first click has begun", func() bool { return decode[service.FeedList](r.api(http.MethodGet, "/feeds", "")).Total > 0 })
	leave()
	publisher.mu.Unlock()
	r.follow(form.send()).says("Added.", "Notes")
	clicks.Wait()
	r.api(http.MethodGet, "/overview", "").says(`"feeds":1`, `"stray":0`)
}

func TestFormOutlastsTheLogin(t *testing.T) {
	r := newRig(t, rigOptions{})
	id := r.add("https://example.com/feed")
	form := r.formOf(r.page("/admin/feeds/"+id), "Save")
	r.submit("/admin/logout")
	held := form.send("title", "Typed", "folders", "A\r\nB", "password", "the feed’s").says("Your login has ended.")
	held = r.formOf(held, "Log in").send("admin_password", "a slip").want(http.StatusForbidden).says("The password is wrong.")
	if r.feed(id).Settings.Title != "" || strings.Contains(held.Body.String(), "a slip") {
		t.Fatal("a wrong password saved the form, or came back in the page")
	}
	r.follow(r.formOf(held, "Log in").send("admin_password", password)).says("Saved.")
	if got := r.feed(id).Settings; got.Title != "Typed" || len(got.Folders) != 2 || got.Request.Password != "the feed’s" {
		t.Errorf("got %+v", got)
	}
}

// upload sends the import form with a file and a pasted list.
func (r *rig) upload(file, pasted string) reply {
	var body strings.Builder
	form := multipart.NewWriter(&body)
	r.must(form.WriteField("once", "a"))
	part, err := form.CreateFormFile("file", "mine.opml")
	r.must(err)
	fmt.Fprint(part, file)
	r.must(form.WriteField("list", pasted))
	r.must(form.Close())
	return r.send(http.MethodPost, "/admin/imports", body.String(), "Cookie", r.login, "Content-Type", form.FormDataContentType())
}

func TestImportFormLosesNothing(t *testing.T) {
	r := newRig(t, rigOptions{})
	r.upload("https://a.example/", "eggs and milk").want(http.StatusBadRequest).marks("list", "line 1").says("eggs and milk", "choose the file again")
	r.upload("{}", "https://b.example/").want(http.StatusBadRequest).marks("file", "JSON").says("https://b.example/")
	r.api(http.MethodGet, "/feeds", "").says(`"total":0`)
	r.follow(r.upload("https://a.example/", "https://b.example/")).says("both imported")

	r.submit("/admin/logout")
	held := r.upload("https://c.example/", "https://d.example/").says("mine.opml could not be held")
	r.follow(r.formOf(held, "Log in").send("admin_password", password))
	r.eventually("the three lists are in", func() bool { return decode[service.FeedList](r.api(http.MethodGet, "/feeds", "")).Total == 3 })
}

func TestStaleTabSavesOnlyWhatWasChanged(t *testing.T) {
	r := newRig(t, rigOptions{})
	id := r.add("https://example.com/feed", `"folders":[["Old"],["Kept"]]`, `"http1":true`, `"bearer":"old"`)
	stale := r.formOf(r.page("/admin/feeds/"+id), "Save")
	r.api(http.MethodPatch, "/feeds/"+id, `{"title":"Newer","urgent":true,"min_interval":"2h","bearer":"","folders":[["Old"],["Kept"],["Newer"]]}`)

	stale.fields.Del("http1")
	refused := stale.send("folders", "Kept\r\nTyped", "max_interval", "soon").want(http.StatusBadRequest)
	r.follow(r.formOf(refused, "Save").send("max_interval", "3 hours"))
	got := service.SettingsOf(r.feed(id).Settings)
	if text := fmt.Sprintln(got.Title, got.Urgent, got.MinInterval, got.MaxInterval, got.HTTP1, got.Bearer == "", got.FolderNames()); text != "Newer true 2h 3h false true [Kept Newer Typed]\n" {
		t.Errorf("got %s", text)
	}
}

func TestErrorIsMarkedAtItsField(t *testing.T) {
	r := newRig(t, rigOptions{})
	settings := r.formOf(r.page("/admin/feeds/"+r.add("https://example.com/feed", `"min_interval":"2h"`)), "Save")
	add := r.formOf(r.page("/admin/add?url=https://example.com/other"), "Add")
	for _, c := range []struct {
		form              shownForm
		field, typed, why string
	}{
		{settings, "min_interval", "soon", "not a length of time"},
		{settings, "max_interval", "1 h", "longer than the maximum"},
		{settings, "proxy", "gopher://proxy.example", "proxy"},
		{settings, "headers", "<b>", "no colon"},
		{add, "url", "ftp://example.com/", "scheme"},
		{add, "cookie", "a\x00b", "ookie"},
	} {
		got := c.form.send("title", "Typed", c.field, c.typed).want(http.StatusBadRequest).marks(c.field, c.why)
		if !strings.Contains(got.Body.String(), `value="Typed"`) {
			t.Errorf("refusing %s lost the title", c.field)
		}
	}
}
