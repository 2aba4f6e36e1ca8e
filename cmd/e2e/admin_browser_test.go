package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

func TestOperatorsFirstDayInABrowser(t *testing.T) {
	for _, scripts := range []bool{true, false} {
		t.Run(fmt.Sprint("scripts=", scripts), func(t *testing.T) {
			b, publisher := newBrowser(t), newOrigin(t)
			if !scripts {
				b.disableScripts()
			}
			n := startNode(t, "--admin-password", adminPassword, "--access=key")
			b.logIn(n.url)
			b.expect("h1", "Add your first feed")
			b.inspect("welcome")

			addFromSite(b, publisher)
			findNewEntries(b, publisher)
			importFile(b, publisher)
			useAndRevokeKey(b, n, publisher.url+"/notes.xml")

			b.press("Log out")
			b.open(n.url + "/admin/feeds")
			b.expect("h1", "Log in")
		})
	}
}

func addFromSite(b *browser, publisher *origin) {
	publisher.publish("/notes.xml", atomFeed("", 1))
	b.fill("[name=url]", publisher.publish("/", `<!doctype html><html><head>
		<link rel="alternate" type="application/atom+xml" title="Comments" href="comments.xml">
		<link rel="alternate" type="application/atom+xml" title="Notes" href="/notes.xml"></head><body>Hello</body></html>`))
	b.press("Add")
	b.expect("fieldset", "The site has 2 feeds")
	b.inspect("choice")
	inBrowser(b, chromedp.Click(chromedp.CSS(`[name=choice][value$="notes.xml"]`)))
	b.press("Add")
	b.expect("h1", "Field notes")
	if asked := len(publisher.asked("/notes.xml")); asked != 1 {
		b.t.Errorf("adding the feed took %d requests for it, want 1", asked)
	}

	b.fill("[name=strategy]", "fixed")
	b.press("Save")
	b.expect("main", "The fixed strategy polls every hour.")
}

func findNewEntries(b *browser, publisher *origin) {
	publisher.publish("/notes.xml", atomFeed("", 4, 3, 2, 1))
	b.press("Fetch now")
	b.await("3 new entries")
	b.press("Overview")
	for _, span := range []string{"Week", "Month", "Day"} {
		b.press(span)
		b.expect("#graph .legend", "Field notes\n3")
		if bar := inBrowser(b, chromedp.Dimensions(chromedp.CSS("#graph rect"))); bar.Height < 100 {
			b.t.Errorf("the only bar of the %s is %d pixels high", span, bar.Height)
		}
	}
}

func importFile(b *browser, publisher *origin) {
	file := filepath.Join(b.t.TempDir(), "reader.opml")
	list := `<opml><body><outline text="Nature"><outline text="Birds" xmlUrl="` + publisher.publish("/birds.xml", atomFeed("", 1)) + `"/>
		<outline text="Old one" xmlUrl="gopher://old.example/"/></outline></body></opml>`
	if err := os.WriteFile(file, []byte(list), 0o600); err != nil {
		b.t.Fatal(err)
	}
	b.press("Import")
	inBrowser(b, chromedp.SetUploadFiles(chromedp.CSS("[type=file]"), []string{file}))
	b.press("Import")
	b.await("Imported 1 feed")
	b.expect("tbody", "its scheme is neither http nor https")
	b.inspect("import")
	b.press("Feeds")
	b.expect(".feeds", "Birds")
	b.expect(".feeds", "Nature")
}

func useAndRevokeKey(b *browser, n *node, feedURL string) {
	b.press("Keys")
	b.fill("#make [name=name]", "phone")
	b.press("Make a key")
	b.inspect("new-key")
	address := b.text("#made code") + feedURL
	n.get("/feed/"+feedURL).want(b.t, http.StatusUnauthorized)
	if body := send(b.t, http.MethodGet, address, "").want(b.t, http.StatusOK).body; !strings.Contains(body, entryID(4)) {
		b.t.Errorf("the key read %s", body)
	}
	b.press("Revoke")
	b.inspect("confirm")
	send(b.t, http.MethodGet, address, "").want(b.t, http.StatusOK)
	b.press("Revoke")
	send(b.t, http.MethodGet, address, "").want(b.t, http.StatusUnauthorized)
}

func TestEveryPageFitsAndKeysWork(t *testing.T) {
	b := newBrowser(t)
	base := serveShowcase(t)
	b.logIn(base)
	b.press("Feeds")
	tour(b, base, "showcase", "Harbour Dispatch")

	b.open(base + "/admin/")
	inBrowser(b, chromedp.KeyEvent("g"))
	b.load(chromedp.KeyEvent("f"))
	inBrowser(b, chromedp.KeyEvent("jjxjkkx"))
	b.press("Pause")
	b.expect("[role=status]", "Paused 2 feeds.")
	inBrowser(b, chromedp.KeyEvent("/tide"))
	b.load(chromedp.KeyEvent("\n"))
	b.expect(".bulk", "1 feed")
}

func TestEveryPageFitsWithRealFeeds(t *testing.T) {
	folder := needSample(t, "feeds")
	b, publisher := newBrowser(t), newOrigin(t)
	n := startNode(t, "--admin-password", adminPassword) // with no public URL, their hubs are left alone
	files, err := os.ReadDir(folder)
	if err != nil {
		t.Fatal(err)
	}
	var list strings.Builder
	for _, file := range files {
		fmt.Fprintln(&list, publisher.handle("/"+file.Name(), http.FileServer(http.Dir(folder)).ServeHTTP))
	}
	n.api(http.MethodPost, "/opml", list.String()).want(t, http.StatusAccepted)
	eventually(t, "every feed is fetched", func() bool {
		overview := decodeReply[struct {
			Feeds  int
			States struct{ Pending int }
		}](t, n.api(http.MethodGet, "/overview", ""))
		return overview.Feeds == len(files) && overview.States.Pending == 0
	})
	b.logIn(n.url)
	b.open(n.url + "/admin/feeds?sort=newest")
	tour(b, n.url, "real", b.text(".feeds .title"))
}

// tour inspects every page, that of the feed with a title too.
func tour(b *browser, base, name, title string) {
	b.t.Helper()
	b.press(title)
	b.inspect(name + "-feed")
	for page, path := range map[string]string{
		"overview": "", "week": "?range=week", "month": "?range=month", "feeds": "feeds", "failing": "feeds?state=failing",
		"add": "add", "imports": "imports", "hosts": "hosts", "keys": "keys", "maintenance": "maintenance",
	} {
		b.open(base + "/admin/" + path)
		b.inspect(name + "-" + page)
	}
}
