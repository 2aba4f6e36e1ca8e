package e2e

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"feedweir/store/postgres/postgrestest"

	"github.com/chromedp/chromedp"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"golang.org/x/crypto/bcrypt"
)

type madeWebhook struct{ ID, Secret string }

func (n *node) makeWebhook(address, format string) madeWebhook {
	n.t.Helper()
	made := n.operate(http.MethodPost, "/webhooks", fmt.Sprintf(`{"url": %q, "format": %q}`, address, format))
	return decoded[madeWebhook](n.t, made.want(n.t, http.StatusCreated).body)
}

func TestWebhooksAreSignedAndOutlastAKill(t *testing.T) {
	t.Parallel()
	slow(t)
	n, publisher := startNode(t, quickPolls("--admin-password="+adminPassword)...), newOrigin(t)
	n.read(publisher.publish("/feed", atomFeed("", 1)))
	receiver, stalled := newReader(publisher, "/receiver"), newReader(publisher, "/stalled")
	stalled.behave(false, neverAnswer)
	n.makeWebhook(stalled.callback, "json")
	hook := n.makeWebhook(receiver.callback, "json")
	publisher.publish("/feed", atomFeed("", 2, 1))
	receiver.awaitEntry(2)
	eventually(t, "the delivery is stored", func() bool {
		return strings.Contains(n.operate(http.MethodGet, "/webhooks/"+hook.ID, "").body, `"ok":true`)
	})

	receiver.behave(false, neverAnswer)
	publisher.publish("/feed", atomFeed("", 4, 3, 2, 1))
	cutOff := receiver.awaitEntry(3)
	receiver.behave(false, nil)
	n.restart()
	receiver.awaitEntry(4)
	n.operate(http.MethodPost, "/webhooks/"+hook.ID+"/test", "").want(t, http.StatusOK)

	verifier, err := standardwebhooks.NewWebhook(hook.Secret)
	must(t, err)
	var titles []string
	for _, post := range receiver.posts.all() {
		must(t, verifier.Verify([]byte(post.body), post.header))
		titles = append(titles, decoded[toldEvent](t, post.body).Data.Entry.Title)
	}
	if got := strings.Join(titles, ", "); got != "Note 2, Note 3, Note 3, Note 4, This is a test" {
		t.Fatalf("the receiver got %s", got)
	}
	if first, again := cutOff.header.Get("Webhook-Id"), receiver.posts.await(3).header.Get("Webhook-Id"); first != again {
		t.Errorf("the webhook-id %s came again as %s", first, again)
	}
}

// The server wants a token for publishing, which is given as the manual says.
func TestARealNtfyShowsOurMessages(t *testing.T) {
	t.Parallel()
	slow(t)
	program := needProgram(t, "ntfy")
	const token = "tk_abcdefghijklmnopqrstuvwxyz012"
	hash, err := bcrypt.GenerateFromPassword([]byte("unused"), bcrypt.DefaultCost)
	must(t, err)
	server := freeAddress(t)
	runInBackground(t, exec.Command(program, "serve", "--listen-http", server, "--visitor-request-limit-exempt-hosts", "127.0.0.1",
		"--auth-file", filepath.Join(t.TempDir(), "users.db"), "--auth-default-access", "read-only",
		"--auth-users", "weir:"+string(hash)+":admin", "--auth-tokens", "weir:"+token), new(syncBuffer))
	eventually(t, "ntfy listens", func() bool {
		_, err := trySend(http.MethodGet, "http://"+server+"/v1/health", "")
		return err == nil
	})
	n, publisher := startNode(t, quickPolls("--admin-password="+adminPassword)...), newOrigin(t)
	publish := func(entries ...int) string {
		return publisher.publish("/feed", strings.Replace(atomFeed("", entries...), "Field notes", "Émile’s 日記", 1))
	}
	n.read(publish(1))
	n.makeWebhook("http://:"+token+"@"+server+"/news", "ntfy")
	tokenless := n.makeWebhook("http://"+server+"/other", "ntfy")
	if got := n.operate(http.MethodPost, "/webhooks/"+tokenless.ID+"/test", "").body; !strings.Contains(got, "403 Forbidden: “forbidden”") {
		t.Errorf("without the token: %s", got)
	}
	type message struct{ Title, Message, Click string }
	await := func(number int) message {
		var lines []string
		eventually(t, "ntfy has a message", func() bool {
			lines = strings.Split(send(t, http.MethodGet, "http://"+server+"/news/json?poll=1", "").body, "\n")
			return len(lines) > number
		})
		return decoded[message](t, lines[number-1])
	}

	entries := []int{2, 1}
	publish(entries...)
	if got, want := await(1), (message{"Émile’s 日記", "Note 2\nhttps://notes.example/2", "https://notes.example/2"}); got != want {
		t.Errorf("ntfy shows %q, want %q", got, want)
	}
	for len(entries) < 52 {
		entries = append([]int{entries[0] + 1}, entries...)
	}
	publish(entries...)
	if got := await(2); got.Title != "50 updates" || !strings.HasSuffix(got.Message, "and 40 more") {
		t.Errorf("of a burst, ntfy shows %q", got)
	}
}

func TestWebhookPagesInABrowser(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	n, publisher := startNode(t, quickPolls("--admin-password="+adminPassword)...), newOrigin(t)
	n.read(publisher.publish("/feed", atomFeed("", 1)))
	receiver := newReader(publisher, "/receiver")
	b.logIn(n.url)
	b.open(n.url + "/admin/webhooks")
	b.fill("[name=url]", receiver.callback)
	b.fill("[name=name]", "Release watcher")
	b.press("Make a webhook")
	b.expect("#made", "whsec_")
	b.inspect("webhook-made")
	b.press("Send a test")
	b.expect("main", "The receiver took the test.")

	publisher.publish("/feed", atomFeed("", 2, 1))
	receiver.awaitEntry(2)
	receiver.behave(false, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusGone) })
	publisher.publish("/feed", atomFeed("", 4, 3, 2, 1))
	eventually(t, "it is disabled", func() bool { return strings.Contains(n.operate(http.MethodGet, "/webhooks", "").body, "disabled") })
	n.makeWebhook(receiver.callback+"/chat", "slack")
	b.open(n.url + "/admin/")
	b.expect("main", "The webhook “Release watcher” is disabled.")
	b.open(n.url + "/admin/webhooks")
	b.inspect("webhooks")
	b.press("Release watcher")
	b.expect(".figures b", "2")
	b.inspect("webhook")

	receiver.behave(false, nil)
	b.fill("[name=since]", "1 hour ago")
	b.press("Replay")
	receiver.awaitEntry(4)
	receiver.posts.wantCount(6) // the test, 2 and the refused 3; then 2, 3 and 4
	b.press("Remove")
	b.press("Remove")
	b.expect("main", "Removed.")

	b.open(n.url + "/admin/keys")
	b.fill("#make [name=name]", "crawler")
	inBrowser(b, chromedp.Evaluate[string](`["[value=read]", "[value=events]", "[name=all_feeds]"].forEach(box => document.querySelector(box).click()), ""`))
	b.press("Make a key")
	b.expect("#made", "bearer token")
	b.inspect("key-for-events")
}

func TestAWebhookGoesOnPastARefusedEventOnPostgreSQL(t *testing.T) {
	t.Parallel()
	slow(t)
	n := startNode(t, quickPolls("--admin-password="+adminPassword, "--database", postgrestest.Start(t).NewStore(t))...)
	publisher := newOrigin(t)
	n.read(publisher.publish("/feed", atomFeed("", 1)))
	receiver := newReader(publisher, "/receiver")
	receiver.behave(false, func(w http.ResponseWriter, _ *http.Request) {
		if posts := receiver.posts.all(); strings.Contains(posts[len(posts)-1].body, entryID(2)) {
			http.Error(w, "not that one", http.StatusBadRequest)
		}
	})
	hook := n.makeWebhook(receiver.callback, "json")
	publisher.publish("/feed", atomFeed("", 4, 3, 2, 1))
	receiver.awaitEntry(4)
	if shown := n.operate(http.MethodGet, "/webhooks/"+hook.ID, "").body; !strings.Contains(shown, `"state":"active"`) || !strings.Contains(shown, "not that one") {
		t.Errorf("the webhook is %s", shown)
	}
	n.operate(http.MethodDelete, "/webhooks/"+hook.ID, "").want(t, http.StatusNoContent)
}
