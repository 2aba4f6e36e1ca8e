package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"feedweir/web/service"
)

// newOperator is logged in to a plain daemon.
func newOperator(t *testing.T, flags ...string) *operator {
	t.Helper()
	b := newBrowser(t)
	n := startNode(t, append(flags, "--admin-password", adminPassword, "--access=open")...)
	b.logIn(n.url)
	return &operator{browser: b, base: n.url}
}

// secondTab shares the operator's login.
func (o *operator) secondTab() *operator {
	tab, closeTab := chromedp.NewContext(o.tab)
	o.t.Cleanup(closeTab)
	_, err := chromedp.Run(tab, chromedp.Evaluate[bool]("true")) // the tab lives as long as its first call's context
	must(o.t, err)
	second := &operator{browser: &browser{o.t, tab}, base: o.base}
	second.open(o.base + "/admin/")
	return second
}

func (o *operator) toFront() {
	o.t.Helper()
	_, err := chromedp.Call(o.tab, cdppage.BringToFront, struct{}{})
	must(o.t, err)
}

func (o *operator) tick(value string) {
	o.t.Helper()
	inBrowser(o.browser, chromedp.Click(chromedp.CSS(`[type=checkbox][value="`+value+`"]`)))
}

func (o *operator) wantSources(want ...string) {
	o.t.Helper()
	reply := send(o.t, http.MethodGet, o.base+"/api/v1/views", "", "Authorization", "Bearer "+adminPassword)
	if views := decodeReply[service.ViewList](o.t, reply).Views; len(views) != 1 || !slices.Equal(views[0].Feeds, want) {
		o.t.Fatalf("the views are %+v, want one of %q", views, want)
	}
}

func TestBackAndASecondTabInABrowser(t *testing.T) {
	o := newOperator(t)
	publisher := newOrigin(t)
	post := publisher.url + "/post"
	publisher.handle("/post", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<!doctype html><link rel=icon href=data:,><p>The post itself")
	})
	var ids []string
	for i, title := range []string{"Apples", "Bees", "Cider", "Damsons"} {
		feed := strings.ReplaceAll(videoFeed(title, video{i + 1, "/watch", "On " + title}), "https://videos.example/watch", post)
		ids = append(ids, o.addFeed(publisher.publish("/"+title, feed)))
	}

	o.open(o.base + "/admin/views/new")
	o.fill("[name=find]", "cider")
	eventually(t, "the search ends", func() bool { return !strings.Contains(o.text("#source-list"), "Apples") })
	o.tick(ids[2])
	o.fill("[name=name]", "Orchard")
	o.await("On Cider")
	o.click("On Cider")
	o.await("The post itself")
	inBrowser(o.browser, chromedp.Evaluate[bool]("setTimeout(() => history.back()), true"))
	o.await("On Cider")
	o.press("Save")
	o.expect("h1", "Orchard")
	o.wantSources(ids[2])

	other := o.secondTab()
	other.open(inBrowser(o.browser, chromedp.Evaluate[string]("location.href")))
	other.tick(ids[0])
	other.press("Save")
	o.toFront()
	o.tick(ids[3])
	o.await("will give 3 entries")
	o.press("Save")
	o.wantSources(ids[2], ids[0], ids[3])

	o.api(http.MethodPost, "/feeds/"+ids[0]+"/pause", "")
	o.click("Views")
	o.expect(".views", "Apples is paused")
	o.inspect("views-troubled")
	o.click("Orchard")
	o.expect("#troubles", "Apples")
	o.inspect("view-troubled")
	o.open(o.base + "/admin/feeds/" + ids[2])
	o.click("Remove")
	o.expect(".affected", "Orchard")
	o.inspect("feed-removal")
}

func TestMendingSlipsInABrowser(t *testing.T) {
	o := newOperator(t)
	publisher := newOrigin(t)
	days := func(days ...int) string {
		var videos []video
		for _, day := range days {
			videos = append(videos, video{day, fmt.Sprint("/watch/", day), fmt.Sprint("Day ", day)})
		}
		return videoFeed("The workshop", videos...)
	}
	stuck := o.addFeed(publisher.publish("/old", days(2, 1)))
	live := o.addFeed(publisher.publish("/new", days(4, 3, 2, 1)))

	publisher.publish("/new", days(4, 2, 1))
	o.click("Fetch now")
	o.await("The fetch found")
	o.open(o.base + "/admin/feeds/" + live + "/entries")
	o.click("Held and withdrawn")
	o.expect("article", "Day 3")
	o.inspect("entries-hidden")
	o.press("Restore")
	o.awaitServed("/f/"+live+"?all", "Day 3")
	o.click("Served")
	o.click("Purge…")
	o.inspect("entry-purge")
	o.press("Purge")
	o.expect("main", "Purged.")

	o.open(o.base + "/admin/merge?id=" + stuck + "&id=" + live)
	o.inspect("merge-stuck")
	o.press("Merge")
	if kept := o.shownFeed(); kept != live {
		t.Errorf("the merge kept %s, and not the live feed", kept)
	}
	o.press("Undo the merge")
	o.expect("main", "The merge is undone")

	o.open(o.base + "/admin/bulk?q=workshop")
	o.secondTab().addFeed(publisher.publish("/third", days(9)))
	o.toFront()
	o.fill("[name=add_folder]", "Wood  /  Joints /")
	o.fill("[name=max_interval]", "0")
	o.refused("Apply", "max_interval", "cannot be 0")
	o.retype("[name=max_interval]", "2 days")
	o.click("Apply")
	o.await("Changed 2 feeds")

	o.click("Feeds")
	o.inspect("feeds-with-folders")
	inBrowser(o.browser, chromedp.EmulateViewport(360, 720))
	const cut = `[...document.querySelectorAll(".filters select")].filter(select => {
		const natural = select.cloneNode(true);
		natural.replaceChildren(select.selectedOptions[0].cloneNode(true));
		select.after(natural);
		Object.assign(natural.style, { flex: "none", position: "absolute" });
		return natural.offsetWidth > select.offsetWidth;
	}).map(select => select.name)`
	if names := inBrowser(o.browser, chromedp.Evaluate[[]string](cut)); len(names) > 0 {
		t.Errorf("on a phone, the choice is cut off in %q", names)
	}
}

func TestListsInABrowser(t *testing.T) {
	publisher := newOrigin(t)
	file := filepath.Join(t.TempDir(), "friends.txt")
	must(t, os.WriteFile(file, []byte(publisher.publish("/one", atomFeed("", 1))+"\nnot an address\n"), 0o600))
	o := newOperator(t, "--list", file)
	o.click("Import")
	o.click("Lists that stay in force")
	o.await("1 skipped line")
	o.click("Follow a list")
	o.fill("[name=name]", "Planet")
	o.fill("[name=url]", publisher.publish("/planet.opml", `<opml><body><outline xmlUrl="`+publisher.url+`/two"/>`))
	o.inspect("list-new")
	o.click("Follow")
	o.await("It is cut off at line 1")
	o.inspect("lists")
	o.click("friends")
	o.expect(".bulk", "1 feed")
	o.click("Maintenance")
	o.expect("main", "the last 2 are kept")
	o.inspect("maintenance-backups")
}
