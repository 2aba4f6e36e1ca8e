package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// A video is an entry of videoFeed. Its day orders it.
type video struct {
	day         int
	path, title string
}

func videoFeed(title string, videos ...video) string {
	feed := `<feed xmlns="http://www.w3.org/2005/Atom"><title>` + title + `</title><id>urn:test:channel</id>`
	for _, v := range videos {
		feed += fmt.Sprintf(`<entry><id>urn:test:video:%d</id><title>%s</title><link href="https://videos.example%s"/><updated>%s</updated>`+
			`<author><name>Ines</name></author><category term="Woodwork"/><content type="html">%s</content></entry>`,
			v.day, v.title, v.path, time.Date(2024, 1, v.day, 0, 0, 0, 0, time.UTC).Format(time.RFC3339),
			strings.Repeat("&lt;p>We mark out, saw and pare the joint, and then look at what went wrong and how to hide it.&lt;/p>", 3))
	}
	return feed + "</feed>"
}

func TestMakingAViewInABrowser(t *testing.T) {
	window := []video{{4, "/watch/4", "A workbench in a weekend"}, {3, "/shorts/3", "Chisel trick"}, {2, "/watch/2", "Sharpening by hand"}}
	oldest := video{1, "/watch/1", "Dovetails for the café counter"}
	for _, scripts := range []bool{true, false} {
		t.Run(fmt.Sprint("scripts=", scripts), func(t *testing.T) {
			b, publisher := newBrowser(t), newOrigin(t)
			if !scripts {
				b.disableScripts()
			}
			n := startNode(t, quickPolls("--admin-password", adminPassword)...)
			n.read(publisher.publish("/workshop.xml", videoFeed("The workshop", slices.Concat(window, []video{oldest})...)))
			n.read(publisher.publish("/garden.xml", videoFeed("The garden", video{5, "/watch/5", "Pruning pears"})))
			b.logIn(n.url)
			b.open(n.url + "/admin/views")
			b.inspect("no-views")
			b.press("New view")

			editor := viewEditor{b, scripts}
			editor.previewAndSave()
			address := b.text("#address code")
			body := send(t, http.MethodGet, address, "").want(t, http.StatusOK).body
			if strings.Count(body, "<entry>") != 3 || strings.Contains(body, "Chisel trick") {
				t.Errorf("the view has other entries than its preview: %s", body)
			}

			publisher.publish("/workshop.xml", videoFeed("The workshop", slices.Concat([]video{{6, "/watch/6", "Oil or wax"}}, window)...))
			if body = n.awaitText(strings.TrimPrefix(address, n.url), "Oil or wax").body; strings.Contains(body, oldest.title) {
				t.Errorf("an entry that left the feed is still in the view: %s", body)
			}
			b.press("Browse and search")
			b.inspect("view-entries")
			b.fill("[name=q]", "cafe")
			b.press("Search")
			b.expect("article", oldest.title)
			b.expect("article", "no longer in the feed")
			b.inspect("view-search")

			b.open(n.url + "/admin/views")
			b.expect(".views", "Full videos")
			b.inspect("views")
		})
	}
}

// A viewEditor follows the preview: with scripts it changes by itself, and without them after a button.
type viewEditor struct {
	*browser
	scripts bool
}

func (e viewEditor) await(button, selector, text string) {
	e.t.Helper()
	if !e.scripts {
		e.press(button)
	}
	eventually(e.t, selector+" says "+text, func() bool { return strings.Contains(e.text(selector), text) })
}

func (e viewEditor) previewAndSave() {
	e.t.Helper()
	e.inspect("new-view")
	e.fill("[name=find]", "nothing")
	e.await("Find", "#source-list", "No feed or folder has that name")
	e.clear("find")
	e.fill("[name=find]", "worksh")
	e.await("Find", "#source-list", "The workshop")
	inBrowser(e.browser, chromedp.Click(chromedp.CSS("[name=feeds]")))
	e.await("Preview", "#preview-summary", "keeps 4 and drops 0")

	e.fill("[name=query]", "title:(a OR b")
	e.await("Preview", "#query-fault", "wrong at character 7")
	e.inspect("view-fault")
	e.clear("query")
	if e.scripts {
		inBrowser(e.browser, chromedp.Click(`//button[.="No YouTube Shorts"]`))
	}
	e.await("No YouTube Shorts", "#preview-summary", "keeps 3 and drops 1")
	e.expect(".dropped", "Chisel trick")
	e.expect(".dropped", `Dropped by -link:"/shorts/"`)

	e.fill("[name=name]", "Full videos")
	e.press("Save")
	e.expect("h1", "Full videos")
	e.inspect("view")
}

func (e viewEditor) clear(field string) {
	e.t.Helper()
	inBrowser(e.browser, chromedp.Evaluate[string](`document.querySelector("[name=`+field+`]").value = ""`))
}
