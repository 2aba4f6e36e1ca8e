package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

func TestSharingFormsSayWhatTheyDoInABrowser(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	n := startPublic(t, quickPolls("--admin-password="+adminPassword)...)
	o := &operator{browser: b, base: n.url}
	o.logIn(n.url)
	publisher := newOrigin(t)
	feedURL := publisher.publish("/feed", atomFeed("", 1))
	id := o.addFeed(feedURL)

	keys := makeKeyAtTheSecondTry(o, feedURL)
	sendReadersAway(o, id, feedURL)
	makePrivate(o, n, id, keys)
	addBehindALogin(o, publisher)
	sendRefusedEventAgain(o, n, publisher)
}

func (o *operator) wantTicked(selector string, want bool) {
	o.t.Helper()
	if got := inBrowser(o.browser, chromedp.Evaluate[bool](`document.querySelector("`+selector+`").checked`)); got != want {
		o.t.Errorf("%s is ticked: %v, want %v", selector, got, want)
	}
}

// makeKeyAtTheSecondTry returns the path of the key's address for the feed.
func makeKeyAtTheSecondTry(o *operator, feedURL string) string {
	o.click("Keys")
	o.fill("#make [name=name]", "Grandma")
	o.tick("read")
	o.tick("events")
	o.refused("Make a key", "folders", "needs feeds to hear of")
	o.wantTicked("[value=events]", true)
	o.wantTicked("[value=read]", false)
	o.tick("read")
	o.press("Make a key")
	address := send(o.t, http.MethodGet, o.text("#made code")+feedURL, "").want(o.t, http.StatusOK).canonical()

	o.press("Grandma")
	o.expect("#feeds", "Field notes")
	o.fill("[name=folders]", "Nowhere")
	o.press("Save")
	o.expect("main", "No feed is in the folder “Nowhere”.")
	o.inspect("key")
	o.press("Revoke")
	o.expect("main", "It reads or follows 1 feed.")
	return address
}

func sendReadersAway(o *operator, id, feedURL string) {
	wantStatus := func(status int) { send(o.t, http.MethodGet, o.base+"/f/"+id, "").want(o.t, status) }
	o.open(o.base + "/admin/addresses")
	o.press("Send back for now")
	o.inspect("addresses")
	o.press("Confirm…")
	o.expect("main", "The readers of 1 feed get a 301")
	wantStatus(http.StatusTemporaryRedirect)
	o.press("Cancel")
	o.press("Serve them again")
	wantStatus(http.StatusOK)

	o.open(o.base + "/admin/feeds/" + id)
	o.press("Send readers elsewhere…")
	o.inspect("redirect")
	o.fill("[name=redirect_to]", o.base+"/f/"+id)
	o.refused("Save", "redirect_to", "in a circle")
	o.retype("[name=redirect_to]", feedURL)
	inBrowser(o.browser, chromedp.Click(chromedp.CSS("[name=redirect_temporary]")))
	o.press("Save")
	o.expect("main", "you cannot call them back")
	wantStatus(http.StatusOK)
}

// makePrivate goes Back from the question once, and finds that nothing was done.
func makePrivate(o *operator, n *node, id, keysAddress string) {
	o.open(o.base + "/admin/feeds/" + id)
	o.expect("#readers", "The key Grandma reads it")
	o.inspect("feed-with-a-key")
	for _, confirm := range []bool{false, true} {
		inBrowser(o.browser, chromedp.Evaluate[bool](`document.querySelector("details").open = document.querySelector("[name=private]").checked = true`))
		o.press("Save")
		o.expect("main", "Grandma")
		o.wantTicked("[name=new_address]", true) // as access is open
		n.get(keysAddress).want(o.t, http.StatusOK)
		if !confirm {
			o.inspect("private")
			inBrowser(o.browser, chromedp.Evaluate[string](`history.back(), ""`))
			o.await("Who can read it")
		}
	}
	o.press("Make it private")
	o.expect("#readers", "No key has it.")
	n.get(keysAddress).want(o.t, http.StatusNotFound)
	n.get("/f/"+id).want(o.t, http.StatusNotFound)

	second := "/f/" + o.shownFeed()
	o.press("New address…")
	o.expect("main", "gets 404 from now on")
	n.get(second).want(o.t, http.StatusOK)
	o.press("Replace the address")
	n.get(second).want(o.t, http.StatusNotFound)
	n.get("/f/"+o.shownFeed()).want(o.t, http.StatusOK)
}

func addBehindALogin(o *operator, publisher *origin) {
	feedURL := publisher.handle("/members", byLogin(map[string][]int{"ann": {1}, "bob": {2}}))
	o.click("Add feed")
	o.fill("[name=url]", feedURL)
	o.refused("Add", "username", "401")
	o.fill("[name=username]", "ann")
	o.fill("[name=password]", "ann-pw")
	o.press("Try again")
	anns := o.shownFeed()

	o.click("Add feed")
	o.fill("[name=url]", strings.Replace(feedURL, "://", "://bob:bob-pw@", 1))
	o.press("Add")
	o.wantTicked("[name=twin][value=none]", true)
	o.press("Add")
	wantEntriesIn(o.t, o.awaitServed("/f/"+o.shownFeed(), entryID(2)), 2)
	wantEntriesIn(o.t, o.awaitServed("/f/"+anns, entryID(1)), 1)
}

func sendRefusedEventAgain(o *operator, n *node, publisher *origin) {
	feedURL := publisher.publish("/news", atomFeed("", 1))
	n.read(feedURL)
	receiver := newReader(publisher, "/receiver")
	receiver.behave(false, func(w http.ResponseWriter, _ *http.Request) {
		if posts := receiver.posts.all(); strings.Contains(posts[len(posts)-1].body, entryID(2)) {
			http.Error(w, "not that one", http.StatusBadRequest)
		}
	})
	o.click("Webhooks")
	o.fill("[name=url]", receiver.callback)
	o.fill("[name=headers]", "Authorization: Bearer abc")
	o.fill("[name=feeds]", feedURL)
	o.fill("[name=name]", "Fussy")
	o.press("Make a webhook")
	publisher.publish("/news", atomFeed("", 3, 2, 1))
	eventually(o.t, "an event is set aside", func() bool { return strings.Contains(o.api(http.MethodGet, "/webhooks", ""), `"set_aside":1`) })

	o.click("Webhooks")
	o.expect("main", "1 event set aside")
	o.press("Fussy")
	o.expect("#set-aside", "not that one")
	o.inspect("webhook-set-aside")
	o.press("Save") // which sends the header's value back hidden
	receiver.behave(false, nil)
	sent := len(receiver.posts.all())
	o.press("Send again")
	again := receiver.posts.await(sent + 1)
	if !strings.Contains(again.body, entryID(2)) || !strings.Contains(again.body, "original_id") || again.header.Get("Authorization") != "Bearer abc" {
		o.t.Errorf("the receiver got %s with %v", again.body, again.header)
	}
}
