package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"feedweir/store/postgres/postgrestest"
)

type readerKey struct{ ID, Key string }

func (n *node) makeReaderKey(name string) readerKey {
	n.t.Helper()
	return decoded[readerKey](n.t, n.operate(http.MethodPost, "/keys", `{"name": "`+name+`"}`).want(n.t, http.StatusCreated).body)
}

func (k readerKey) path(feedURL string) string { return "/k/" + k.Key + "/feed/" + feedURL }

func (n *node) revoke(key readerKey) {
	n.t.Helper()
	n.operate(http.MethodDelete, "/keys/"+key.ID, "").want(n.t, http.StatusNoContent)
}

func TestARevokedKeyGetsNoPushFromAnyNode(t *testing.T) {
	t.Parallel()
	slow(t)
	c := newCluster(t, quickPolls("--database", postgrestest.Start(t).NewStore(t), "--admin-password="+adminPassword)...)
	a, b := c.add(), c.add()
	publisher := newOrigin(t)
	feedURL := publisher.publish("/feed", atomFeed("", 1))
	operators := strings.TrimPrefix(a.read(feedURL).canonical(), c.url)
	key := a.makeReaderKey("leaving")
	own := strings.TrimPrefix(b.get(key.path(feedURL)).want(t, http.StatusOK).canonical(), c.url)
	leaving, staying := c.subscribe(own), c.subscribe(operators)

	publisher.publish("/feed", atomFeed("", 2, 1))
	post := leaving.awaitEntry(2)
	if all := post.body + post.header.Get("Link"); own == operators || strings.Contains(all, operators) || strings.Count(all, own) < 2 {
		t.Errorf("the delivery for %s is %s", own, all)
	}
	staying.awaitEntry(2)

	b.revoke(key)
	publisher.publish("/feed", atomFeed("", 3, 2, 1))
	staying.awaitEntry(3)
	if mode := leaving.calls.await(2).Get("hub.mode"); mode != "denied" {
		t.Errorf("it was told %q", mode)
	}
	leaving.posts.wantCount(1)
	for _, n := range []*node{a, b} {
		n.askHub("hub.mode", "subscribe", "hub.topic", c.url+own, "hub.callback", leaving.callback).want(t, http.StatusNotFound)
	}
}

// FreshRSS is in no package, so this runs only where its source is named.
func TestRealFreshRSSTakesPushesUntilItsKeyIsRevoked(t *testing.T) {
	t.Parallel()
	slow(t)
	source := os.Getenv("SIDEBYSIDE_FRESHRSS")
	if source == "" {
		t.Skip("SIDEBYSIDE_FRESHRSS does not name the folder of FreshRSS's source")
	}
	n := newNode(t, quickPolls("--admin-password="+adminPassword, "--access=key")...)
	n.flags = append(n.flags, "--public-url", n.url)
	n.start()
	publisher := newOrigin(t)
	feedURL := publisher.publish("/feed", atomFeed("", 1))
	key := n.makeReaderKey("FreshRSS")

	data := t.TempDir()
	must(t, os.CopyFS(data, os.DirFS(filepath.Join(source, "data"))))
	opml := `<opml version="2.0"><body><outline text="Notes" type="rss" xmlUrl="` + n.url + key.path(feedURL) + `"/></body></opml>`
	must(t, os.WriteFile(filepath.Join(data, "opml.xml"), []byte(opml), 0o600))
	command := func(name string, arguments ...string) *exec.Cmd {
		c := exec.Command(needProgram(t, name), arguments...)
		c.Env = append(os.Environ(), "DATA_PATH="+data, "INTERNAL_HOST_ALLOWLIST=*")
		return c
	}
	run := func(name string, arguments ...string) string {
		output, err := command(name, arguments...).CombinedOutput()
		if err != nil {
			t.Fatalf("%s %v: %v\n%s", name, arguments, err, output)
		}
		return strings.TrimSpace(string(output))
	}
	script := func(name string) string { return filepath.Join(source, "cli", name+".php") }
	titles := func() string {
		return run("sqlite3", "-cmd", ".timeout 5000", filepath.Join(data, "users/reader/db.sqlite"), "SELECT group_concat(title) FROM (SELECT title FROM entry ORDER BY title)")
	}
	// FreshRSS does not subscribe if its own address begins with 127.
	address := freeAddress(t)
	base := "http://" + strings.Replace(address, "127.0.0.1", "[::ffff:127.0.0.1]", 1)
	run("php", script("do-install"), "--default-user", "reader", "--db-type", "sqlite", "--base-url", base)
	config := filepath.Join(data, "config.php")
	run("php", "-r", `$c = include $argv[1]; $c['pubsubhubbub_enabled'] = true; file_put_contents($argv[1], '<?php return ' . var_export($c, true) . ';');`, config)
	runInBackground(t, command("php", "-S", address, "-t", filepath.Join(source, "p")), new(syncBuffer))
	eventually(t, "FreshRSS listens", func() bool {
		_, err := trySend(http.MethodGet, "http://"+address+"/robots.txt", "")
		return err == nil
	})
	run("php", script("create-user"), "--user", "reader")
	run("php", script("actualize-user"), "--user", "reader")
	witness := newReader(publisher, "/witness")
	eventually(t, "FreshRSS has subscribed", func() bool { return strings.Contains(n.log.String(), "result=confirmed") })
	witness.ask(n, "subscribe", strings.TrimPrefix(n.get(n.makeReaderKey("witness").path(feedURL)).canonical(), n.url))

	publisher.publish("/feed", atomFeed("", 2, 1))
	eventually(t, "FreshRSS has the push", func() bool { return titles() == "Note 1,Note 2" })
	n.revoke(key)
	publisher.publish("/feed", atomFeed("", 3, 2, 1))
	witness.awaitEntry(3)
	publisher.publish("/feed", atomFeed("", 4, 3, 2, 1))
	witness.awaitEntry(4)
	if got := titles(); got != "Note 1,Note 2" {
		t.Errorf("after the revocation FreshRSS has %s", got)
	}
}
