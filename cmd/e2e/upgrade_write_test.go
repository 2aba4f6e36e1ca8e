//go:build unix

package e2e

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"flag"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"feedweir/store/postgres/postgrestest"
)

var (
	releasedBinary = flag.String("released-binary", "", "a feedweir that writes its stores in testdata/released anew")
	releasedFormat = flag.Int("released-format", 0, "the format version that it writes")
)

// TestWriteReleasedStores makes the input of TestStoresOfEarlierReleasesOpenWhole.
func TestWriteReleasedStores(t *testing.T) {
	if *releasedBinary == "" {
		t.Skip("this writes test data, and is run with -released-binary")
	}
	n, answers := fillReleasedStore(t)
	folder := os.DirFS(n.data)
	writeReleased(t, "badger.zip", zipped(t, func(w *zip.Writer) error { return w.AddFS(folder) }))
	writeReleased(t, "badger.json", answers)
	backup, err := exec.Command(*releasedBinary, "backup", "-", "--data", n.data).Output()
	must(t, err)
	writeReleased(t, "badger.backup", backup)

	server := postgrestest.Start(t)
	_, answers = fillReleasedStore(t, "--database", server.URL())
	dump := fstest.MapFS{"dump.sql": {Data: []byte(server.Dump(t))}}
	writeReleased(t, "postgres.zip", zipped(t, func(w *zip.Writer) error { return w.AddFS(dump) }))
	writeReleased(t, "postgres.json", answers)
}

func writeReleased(t *testing.T, name string, content []byte) {
	path := releasedFile(*releasedFormat, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, content, 0o644))
}

func zipped(t *testing.T, add func(*zip.Writer) error) []byte {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	must(t, add(w))
	must(t, w.Close())
	return archive.Bytes()
}

// fillReleasedStore uses the released binary for a while, kills it, and returns what it answered.
func fillReleasedStore(t *testing.T, flags ...string) (*node, []byte) {
	n, publisher := newReleasedNode(t, append(flags, "--admin-password", adminPassword)...)
	n.binary = *releasedBinary
	hub := newHub(publisher, "/hub", nil)
	n.start()
	said := releasedAnswers{Feeds: map[string]*releasedFeedAnswers{}}
	for latest := releasedWindow; latest <= releasedLastPost; latest++ {
		for _, feed := range releasedFeeds() {
			publisher.handle(feed.path(), feed.serve(latest, ""))
			if latest == releasedWindow {
				said.Feeds[feed.name] = enrolReleased(n, feed)
			} else {
				n.fetchNow(said.Feeds[feed.name].ID)
			}
		}
		if *releasedFormat >= 2 {
			if latest == releasedWindow {
				said.Format2 = setUpFormat2(n, publisher, said.Feeds)
			}
			said.Format2.awaitViews(n, latest)
			if latest == releasedLastPost-2 {
				said.Format2.leaveBacklog(n, publisher)
			}
		}
		switch latest {
		case releasedWindow:
			subscribeReleased(n, hub.await(1), newReader(publisher, "/inbox"), &said)
		case releasedWindow + 1:
			n.stop() // so that Badger has tables, as well as the log that the kill leaves
			n.start()
		}
	}
	newKey := func(name string) struct{ ID, Key string } {
		return decodeReply[struct{ ID, Key string }](t, n.api(http.MethodPost, "/keys", `{"name": "`+name+`"}`).want(t, http.StatusCreated))
	}
	kept, revoked := newKey("phone"), newKey("lost phone")
	n.api(http.MethodDelete, "/keys/"+revoked.ID, "")
	said.Key, said.RevokedKey = kept.Key, revoked.Key
	time.Sleep(20 * time.Second) // until no version is ahead of the clock, which Last-Modified never is
	for _, feed := range said.Feeds {
		feed.releasedState = n.releasedState(feed)
	}
	if said.Format2 != nil {
		said.Format2.record(n)
	}
	n.kill()
	said.Written = time.Now().UTC()
	var answers bytes.Buffer
	encoder := json.NewEncoder(&answers)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "\t")
	must(t, encoder.Encode(said))
	return n, answers.Bytes()
}

func enrolReleased(n *node, feed releasedFeed) *releasedFeedAnswers {
	fields := strings.TrimSuffix(`"url": "`+releasedPublisher+feed.path()+`", `+feed.settings, ", ")
	id := decodeReply[struct{ ID string }](n.t, n.api(http.MethodPost, "/feeds", "{"+fields+"}").want(n.t, http.StatusCreated)).ID
	return &releasedFeedAnswers{ID: id, FirstETag: n.awaitText("/f/"+id, "post-1.").header.Get("ETag")}
}

// subscribeReleased verifies the node at the feed's hub, and subscribes a reader whose deliveries then stay owed.
func subscribeReleased(n *node, asked hubRequest, reader *scriptedReader, said *releasedAnswers) {
	said.HubToken, said.HubSecret = path.Base(asked.Get("hub.callback")), asked.Get("hub.secret")
	asked.Set("hub.callback", n.url+"/websub/"+said.HubToken)
	asked.verify()
	n.awaitLog("planned a renewal")
	reader.behave(false, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	n.askHub("hub.mode", "subscribe", "hub.topic", releasedPublicURL+"/f/"+said.Feeds["pushed"].ID,
		"hub.callback", releasedPublisher+"/inbox", "hub.secret", releasedReaderSecret).want(n.t, http.StatusAccepted)
	n.awaitLog("verified a reader's request")
}
