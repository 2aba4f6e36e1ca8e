package web

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"feedweir/web/service"
)

// readList has a list read again, and waits for the outcome.
func (r *rig) readList(name string) service.List {
	r.t.Helper()
	r.api(http.MethodPost, "/lists/"+name+"/fetch", "").want(http.StatusAccepted)
	return r.awaitList(name)
}

func (r *rig) awaitList(name string) (list service.List) {
	r.t.Helper()
	r.eventually("the list is read", func() bool {
		got := r.api(http.MethodGet, "/lists/"+name, "")
		if got.Code == http.StatusOK {
			list = decode[service.List](got)
		}
		return !list.Checked.IsZero() && !list.Busy
	})
	return list
}

func (r *rig) wantInFolder(folder string, want ...string) {
	r.t.Helper()
	var got []string
	for _, feed := range decode[service.FeedList](r.api(http.MethodGet, "/feeds?folder="+folder, "")).Feeds {
		got = append(got, feed.Host)
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("the folder has %q, want %q", got, want)
	}
}

func TestAListStaysInForce(t *testing.T) {
	const both = `<opml><body><outline xmlUrl="https://a.example/"/><outline xmlUrl="https://b.example/"/></body></opml>`
	publisher := newSite(t, map[string]string{"/list": both})
	r := newRig(t, rigOptions{}) // which polls no feed
	body := fmt.Sprintf(`{"url":%q}`, strings.Replace(publisher.url, "://", "://ann:S3CRET@", 1)+"/list")
	r.api(http.MethodPut, "/lists/Blogs", body).want(http.StatusCreated)
	if list := r.awaitList("Blogs"); list.Added != 2 || list.URL != publisher.url+"/list" || list.NextFetch.IsZero() {
		t.Errorf("got %+v", list)
	}
	r.api(http.MethodPut, "/lists/Blogs", `{"url":"`+publisher.url+`/list"}`).want(http.StatusOK)

	for text, why := range map[string]string{
		both[:strings.Index(both, "/>")+2]: "cut off",
		"<html><body>Log in</body></html>": "web page",
		"Service unavailable":              "must begin with http",
		"<opml><body></body></opml>":       "no usable feed",
		"# nothing yet\n":                  "no usable feed",
		"":                                 "empty",
	} {
		publisher.publish("/list", text)
		if list := r.readList("Blogs"); !strings.Contains(list.Problem, why) {
			t.Errorf("%q gave %+v", text, list)
		}
		r.wantInFolder("Blogs", "a.example", "b.example")
	}
	r.page("/admin/").says("The list “Blogs” cannot be used")

	publisher.publish("/list", "https://b.example/\nhttps://c.example/\nmailto:a@e.example\n")
	if list := r.readList("Blogs"); list.Problem != "" || list.Added != 1 || list.Left != 1 || list.Skipped != 1 {
		t.Errorf("got %+v", list)
	}
	r.wantInFolder("Blogs", "b.example", "c.example")
	if asked := publisher.requests("/list"); asked[len(asked)-1].Get("Authorization") == "" {
		t.Error("the list's login was lost")
	}

	page := r.page("/admin/lists").says("1 left its folder", "1 skipped line")
	if strings.Contains(page.Body.String()+r.logged.String(), "S3CRET") {
		t.Error("the list's password is shown or logged")
	}
	r.follow(r.formOf(r.formOf(page, "Stop following").send().says("No feed is deleted"), "Stop following").send()).says("No list is followed")
	r.eventually("its folder is empty", func() bool {
		return strings.Contains(r.api(http.MethodGet, "/feeds?folder=Blogs", "").text(), `"total":0`)
	})
	r.api(http.MethodGet, "/feeds", "").says(`"total":3`)
}

func TestAListIsRefusedWithItsCause(t *testing.T) {
	r := newRig(t, rigOptions{})
	form := r.formOf(r.page("/admin/lists/new"), "Follow")
	form.send("name", "a / b", "url", "https://a.example/").want(http.StatusBadRequest).marks("name", "letters, digits")
	form.send("name", "Mine", "url", "file:///etc/hosts").want(http.StatusBadRequest).marks("url", "http")
	r.api(http.MethodPut, "/lists/Mine", `{}`).want(http.StatusBadRequest)
	r.api(http.MethodGet, "/lists", "").says(`{"lists":[]}`)
	r.api(http.MethodPost, "/lists/Mine/fetch", "").want(http.StatusNotFound)

	r.follow(form.send("name", "Mine", "url", newSite(t, nil).url+"/absent"))
	if list := r.awaitList("Mine"); !strings.Contains(list.Problem, "404") {
		t.Errorf("got %+v", list)
	}
}

func TestAListMayBeAFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "friends.txt")
	r := newRig(t, rigOptions{})
	r.must(os.WriteFile(path, []byte("\uFEFFhttps://a.example/\r\nhttps://b.example/\r\n"), 0o600))
	r.stopImports()
	r.config.ListFiles = []string{path}
	r.restart()
	r.inBackground(r.Run)
	r.awaitList("friends")
	r.wantInFolder("friends", "a.example", "b.example")

	r.must(os.Remove(path))
	if list := r.readList("friends"); !strings.Contains(list.Problem, path) {
		t.Errorf("got %+v", list)
	}
	r.wantInFolder("friends", "a.example", "b.example")
	r.must(os.WriteFile(path, []byte("https://b.example/"), 0o600))
	r.readList("friends")
	r.wantInFolder("friends", "b.example")
	r.api(http.MethodDelete, "/lists/friends", "").want(http.StatusConflict).says("--list")

	r.config.ListFiles = []string{path, "other/friends.opml"}
	if _, err := New(r.parts, r.config); err == nil || !strings.Contains(err.Error(), "the same name") {
		t.Errorf("two files of one name gave %v", err)
	}
}
