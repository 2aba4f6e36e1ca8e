//go:build unix

package e2e

import (
	"archive/zip"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"testing"
	"time"

	"feedweir/store"
	"feedweir/store/badgerdb"
	"feedweir/store/postgres"
	"feedweir/store/postgres/postgrestest"
)

const (
	releasedDir          = "testdata/released" // its README says how it was made
	releasedReaderSecret = "the reader's secret"
)

// releasedAnswers are what a release said while it wrote a store.
type releasedAnswers struct {
	Written             time.Time
	Key, RevokedKey     string
	HubToken, HubSecret string
	Feeds               map[string]*releasedFeedAnswers
	Format2             *format2Answers `json:",omitempty"`
}

type releasedFeedAnswers struct {
	ID, FirstETag string
	releasedState
}

// A releasedState is what readers and the operator see of a feed.
type releasedState struct {
	ETag, LastModified string
	Body               string
	CatchUp            string // for a reader that has only the first version
	Archived           []int  // the posts on the newest archive page
	Shown              struct {
		Title, URL, Added, Format string
		Private                   bool
		Entries                   int
		Latest                    []struct{ Title, Link, Published, Seen string }
		Settings                  struct {
			Title, Strategy, Username, Password string
			MinInterval                         string `json:"min_interval"`
			Folders                             [][]string
		}
	}
}

func releasedFile(format int, name string) string {
	return filepath.Join(releasedDir, fmt.Sprint("format", format), name)
}

// A releasedStore is one way in which an earlier release's data reaches this one.
type releasedStore struct {
	name, answers string
	load          func(t *testing.T, format int) storePlace
}

func releasedStores() []releasedStore {
	return []releasedStore{
		{"a Badger folder", "badger.json", releasedFolder},
		{"a PostgreSQL database", "postgres.json", func(t *testing.T, format int) storePlace {
			server := postgrestest.Start(t)
			dump, err := fs.ReadFile(openReleasedZip(t, releasedFile(format, "postgres.zip")), "dump.sql")
			must(t, err)
			server.Load(t, string(dump))
			return storePlace{Database: server.URL()}
		}},
		{"a backup restored to Badger", "badger.json", func(t *testing.T, format int) storePlace {
			data := filepath.Join(t.TempDir(), "data")
			mustRunTool(t, nil, "restore", releasedFile(format, "badger.backup"), "--data", data)
			return storePlace{Data: data}
		}},
		{"a backup restored to PostgreSQL", "badger.json", func(t *testing.T, format int) storePlace {
			database := postgrestest.Start(t).NewStore(t)
			mustRunTool(t, nil, "restore", releasedFile(format, "badger.backup"), "--database", database)
			return storePlace{Database: database}
		}},
	}
}

func releasedFolder(t *testing.T, format int) storePlace {
	data := filepath.Join(t.TempDir(), "data")
	must(t, os.CopyFS(data, openReleasedZip(t, releasedFile(format, "badger.zip"))))
	return storePlace{Data: data}
}

func TestStoresOfEarlierReleasesOpenWhole(t *testing.T) {
	t.Parallel()
	checkReleasedStores(t, releasedStores(), func(*node) {})
}

func TestAMigrationSurvivesKills(t *testing.T) {
	t.Parallel()
	slow(t)
	checkReleasedStores(t, releasedStores()[:2], func(n *node) {
		// Each run lives a little longer, until one has lived through the migration.
		for life := time.Duration(0); n.log.count("the stored records are up to date") == 0; life += time.Millisecond + life/3 {
			if life > patience {
				n.t.Fatal("the migration does not end")
			}
			n.start()
			time.Sleep(life)
			n.kill()
		}
	})
}

func checkReleasedStores(t *testing.T, stores []releasedStore, mishap func(*node)) {
	for format := 1; format <= 2; format++ {
		for _, released := range stores {
			t.Run(fmt.Sprintf("format %d/%s", format, released.name), func(t *testing.T) {
				t.Parallel()
				checkReleasedStore(t, releasedFile(format, released.answers), released.load(t, format), mishap)
			})
		}
	}
}

func openReleasedZip(t *testing.T, name string) fs.FS {
	archive, err := zip.OpenReader(name)
	must(t, err)
	t.Cleanup(func() { archive.Close() })
	return archive
}

// newReleasedNode returns a node, and the publisher that gets all of its requests by being
// its outbound proxy. The flags keep a store from ageing.
func newReleasedNode(t *testing.T, flags ...string) (*node, *origin) {
	publisher := newOrigin(t)
	return newNode(t, append(flags, "--outbound-proxy", publisher.url, "--public-url", releasedPublicURL,
		"--idle-after=0", "--retention=36500d", "--maintenance-every=36500d")...), publisher
}

func checkReleasedStore(t *testing.T, answersFile string, where storePlace, mishap func(*node)) {
	content, err := os.ReadFile(answersFile)
	must(t, err)
	said := decoded[releasedAnswers](t, string(content))
	checkReleasedSubscriptions(t, said, where)

	// The admin password is the stored one. Polls fail until the feeds have been looked at.
	n, publisher := newReleasedNode(t, "--data="+where.Data, "--database="+where.Database)
	mishap(n)
	migrated := n.log.count("the stored records are up to date")
	n.start()
	said.checkUnchanged(n) // most likely while the migration runs
	n.log.await(t, "the stored records are up to date", migrated)
	said.checkUnchanged(n)
	byAddress := "/feed/" + releasedPublisher + "/feeds/rss"
	n.get("/k/"+said.Key+byAddress, "If-None-Match", said.Feeds["rss"].ETag).want(t, http.StatusNotModified)
	n.get("/k/"+said.RevokedKey+byAddress).want(t, http.StatusUnauthorized)
	if said.Format2 != nil {
		said.Format2.checkBacklog(n, publisher)
	}

	if time.Now().Before(said.Written) {
		t.Skip("no poll is due, as this machine's clock is behind the store's")
	}
	for _, feed := range releasedFeeds() {
		publisher.handle(feed.path(), feed.serve(releasedLastPost, ""))
		n.fetchNow(said.Feeds[feed.name].ID)
		if got := n.get("/f/"+said.Feeds[feed.name].ID, "If-None-Match", said.Feeds[feed.name].ETag); got.status != http.StatusNotModified {
			t.Errorf("after a poll that found nothing new, a reader of the feed %s gets status %d", feed.name, got.status)
		}
	}
	if said.Format2 != nil {
		said.Format2.checkUnchanged(n)
	}
	for _, feed := range releasedFeeds() {
		checkReleasedPolls(n, publisher, feed, said.Feeds[feed.name])
	}
	if said.Format2 != nil {
		said.Format2.checkNextPost(n, len(said.Feeds))
	}
}

func (said *releasedAnswers) checkUnchanged(n *node) {
	n.t.Helper()
	for name, feed := range said.Feeds {
		got := n.releasedState(feed)
		if time.Now().Before(said.Written) {
			got.LastModified = feed.LastModified // it is never in this machine's future
		}
		if !reflect.DeepEqual(got, feed.releasedState) {
			n.t.Errorf("the feed %s is now\n%+v\nand was\n%+v", name, got, feed.releasedState)
		}
		n.get("/f/"+feed.ID, "If-None-Match", feed.ETag).want(n.t, http.StatusNotModified)
	}
	if said.Format2 != nil {
		said.Format2.checkUnchanged(n)
	}
}

// checkReleasedSubscriptions opens the store at a time when its leases still ran.
func checkReleasedSubscriptions(t *testing.T, said releasedAnswers, where storePlace) {
	now, feedID := said.Written.Add(2*time.Hour), said.Feeds["pushed"].ID
	s, err := where.open(t.Context(), store.Options{Now: func() time.Time { return now }})
	must(t, err)
	defer s.Close()
	must(t, s.Upgrade(t.Context()))
	record, err := s.Push.SubscriptionByToken(t.Context(), said.HubToken)
	must(t, err)
	if lease := record.Lease(now); record.FeedID != feedID || lease.Token != said.HubToken || lease.Secret != said.HubSecret || lease.Hub != releasedPublisher+"/hub" {
		t.Errorf("our subscription is now %+v", record)
	}
	owed, err := s.Push.ClaimDeliveries(t.Context(), 10)
	must(t, err)
	if len(owed) != 1 || owed[0].FeedID() != feedID || owed[0].Callback != releasedPublisher+"/inbox" || owed[0].Secret != releasedReaderSecret {
		t.Errorf("the deliveries owed to our subscriber are now %+v", owed)
	}
}

// checkReleasedPolls has the publisher send the stored posts again, and then one more.
func checkReleasedPolls(n *node, publisher *origin, feed releasedFeed, said *releasedFeedAnswers) {
	want := []int{1, 2, 3, 4, 5, 6, 7, 8, 9}
	for added := range 2 {
		publisher.handle(feed.path(), feed.serve(releasedLastPost+added, "\n"))
		if found := n.fetchNow(said.ID); found != added {
			n.t.Errorf("the feed %s gained %d posts, and a poll found %d", feed.name, added, found)
		}
		n.log.changes.until(n.t, "the poll's signal reaches the proxy", func() bool {
			return slices.Contains(postsIn(n.get("/f/"+said.ID).body), releasedLastPost+added)
		})
		// A catch-up may leave out the posts that the reader has.
		got := postsIn(n.get("/f/"+said.ID, "If-None-Match", said.FirstETag).body)
		if lacked := want[releasedWindow : releasedLastPost+added]; !slices.Equal(slices.DeleteFunc(slices.Clone(got), func(n int) bool { return n <= releasedWindow }), lacked) {
			n.t.Errorf("a reader of the feed %s catches up with the posts %v, want each of %v once", feed.name, got, lacked)
		}
	}
}

func (n *node) releasedState(feed *releasedFeedAnswers) (state releasedState) {
	n.t.Helper()
	current := n.get("/f/"+feed.ID).want(n.t, http.StatusOK)
	state.ETag, state.LastModified, state.Body = current.header.Get("ETag"), current.header.Get("Last-Modified"), current.body
	state.CatchUp = n.get("/f/"+feed.ID, "If-None-Match", feed.FirstETag).want(n.t, http.StatusOK).body
	if page := regexp.MustCompile(`/f/\w+/archive/\d+`).FindString(current.header.Get("Link")); page != "" {
		state.Archived = postsIn(n.get(page).want(n.t, http.StatusOK).body)
	}
	must(n.t, json.Unmarshal([]byte(n.api(http.MethodGet, "/feeds/"+feed.ID, "").want(n.t, http.StatusOK).body), &state.Shown))
	return state
}

// fetchNow has a feed polled, and returns how many new entries its successful polls have found since.
func (n *node) fetchNow(id string) (found int) {
	n.t.Helper()
	type fetch struct {
		At          time.Time
		Status, New int
	}
	journal := func() []fetch { // newest first
		return decodeReply[struct{ Fetches []fetch }](n.t, n.api(http.MethodGet, "/feeds/"+id, "")).Fetches
	}
	asked := time.Now()
	n.api(http.MethodPost, "/feeds/"+id+"/fetch", "")
	n.log.changes.until(n.t, "the feed is polled", func() (polled bool) {
		found = 0
		for _, f := range journal() {
			if f.Status == http.StatusOK && f.At.After(asked.Add(-time.Millisecond)) {
				polled, found = true, found+f.New
			}
		}
		return polled
	})
	return found
}

// A storePlace is a data folder or a database's URL.
type storePlace struct{ Data, Database string }

func (p storePlace) open(ctx context.Context, options store.Options) (*store.Store, error) {
	if p.Database != "" {
		return postgres.Open(ctx, p.Database, options)
	}
	return badgerdb.Open(p.Data, options)
}
