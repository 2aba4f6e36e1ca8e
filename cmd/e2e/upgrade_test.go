//go:build unix

package e2e

import (
	"archive/zip"
	"context"
	"encoding/json"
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

// releasedAnswers are what the first release said while it wrote a store.
type releasedAnswers struct {
	Written             time.Time
	Key, RevokedKey     string
	HubToken, HubSecret string
	Feeds               map[string]*releasedFeedAnswers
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

func TestStoresOfTheFirstReleaseOpenWhole(t *testing.T) {
	t.Parallel()
	t.Run("a Badger folder", func(t *testing.T) {
		t.Parallel()
		data := filepath.Join(t.TempDir(), "data")
		must(t, os.CopyFS(data, openReleasedZip(t, "badger.zip")))
		checkReleasedStore(t, "badger.json", storePlace{Data: data})
	})
	t.Run("a PostgreSQL database", func(t *testing.T) {
		t.Parallel()
		server := postgrestest.Start(t)
		dump, err := fs.ReadFile(openReleasedZip(t, "postgres.zip"), "dump.sql")
		must(t, err)
		server.Load(t, string(dump))
		checkReleasedStore(t, "postgres.json", storePlace{Database: server.URL()})
	})
	backup := filepath.Join(releasedDir, "badger.backup")
	t.Run("a backup restored to Badger", func(t *testing.T) {
		t.Parallel()
		data := filepath.Join(t.TempDir(), "data")
		mustRunTool(t, nil, "restore", backup, "--data", data)
		checkReleasedStore(t, "badger.json", storePlace{Data: data})
	})
	t.Run("a backup restored to PostgreSQL", func(t *testing.T) {
		t.Parallel()
		database := postgrestest.Start(t).NewStore(t)
		mustRunTool(t, nil, "restore", backup, "--database", database)
		checkReleasedStore(t, "badger.json", storePlace{Database: database})
	})
}

func openReleasedZip(t *testing.T, name string) fs.FS {
	archive, err := zip.OpenReader(filepath.Join(releasedDir, name))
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

func checkReleasedStore(t *testing.T, answersFile string, where storePlace) {
	content, err := os.ReadFile(filepath.Join(releasedDir, answersFile))
	must(t, err)
	var said releasedAnswers
	must(t, json.Unmarshal(content, &said))
	checkReleasedSubscriptions(t, said, where)

	n, publisher := newReleasedNode(t, "--data="+where.Data, "--database="+where.Database) // the admin password is the stored one
	// Polls that fell due since the store was written fail until the feeds have been looked at.
	n.start()
	for name, feed := range said.Feeds {
		if got := n.releasedState(feed); !reflect.DeepEqual(got, feed.releasedState) {
			t.Errorf("the feed %s is now\n%+v\nand was\n%+v", name, got, feed.releasedState)
		}
		n.get("/f/"+feed.ID, "If-None-Match", feed.ETag).want(t, http.StatusNotModified)
	}
	byAddress := "/feed/" + releasedPublisher + "/feeds/rss"
	if got := n.get("/k/"+said.Key+byAddress).want(t, http.StatusOK).canonical(); got != "/f/"+said.Feeds["rss"].ID {
		t.Errorf("a feed's address now leads to %s", got)
	}
	n.get("/k/"+said.RevokedKey+byAddress).want(t, http.StatusUnauthorized)

	if time.Now().Before(said.Written) {
		t.Skip("no poll is due, as this machine's clock is behind the store's")
	}
	for _, feed := range releasedFeeds() {
		checkReleasedPolls(n, publisher, feed, said.Feeds[feed.name])
	}
}

// checkReleasedSubscriptions opens the store at a time when its leases still ran.
func checkReleasedSubscriptions(t *testing.T, said releasedAnswers, where storePlace) {
	now, feedID := said.Written.Add(2*time.Hour), said.Feeds["pushed"].ID
	s, err := where.open(t.Context(), store.Options{Now: func() time.Time { return now }})
	must(t, err)
	defer s.Close()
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
