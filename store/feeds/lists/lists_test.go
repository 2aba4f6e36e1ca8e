package lists_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"feedweir/store"
	"feedweir/store/badgerdb"
	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/feeds/imports"
	"feedweir/store/feeds/lists"
	"feedweir/store/postgres"
	"feedweir/store/postgres/postgrestest"
)

type rig struct {
	*store.Store
	t *testing.T
}

// onBothEngines runs a test on Badger, and unless it is short on PostgreSQL.
func onBothEngines(t *testing.T, options store.Options, test func(rig)) {
	run := func(t *testing.T, s *store.Store, err error) {
		r := rig{s, t}
		r.must(err)
		defer s.Close()
		test(r)
	}
	t.Run("Badger", func(t *testing.T) {
		s, err := badgerdb.Open(t.TempDir(), options)
		run(t, s, err)
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		if testing.Short() {
			t.Skip("-short runs no outside program")
		}
		s, err := postgres.Open(t.Context(), postgrestest.Start(t).NewStore(t), options)
		run(t, s, err)
	})
}

func (r rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func address(host string) feeds.Address { return feeds.Address{URL: "https://" + host + ".example/"} }

// parse reads items that are written as "host" or "host:folder".
func parse(text string) (items []imports.ImportItem) {
	for i, word := range strings.Fields(text) {
		host, folder, filed := strings.Cut(word, ":")
		item := imports.ImportItem{Line: i + 1, Address: address(host)}
		if filed {
			item.Folders = [][]string{{folder}}
		}
		items = append(items, item)
	}
	return items
}

func (r rig) begin(name string, items []imports.ImportItem) {
	r.t.Helper()
	list, _, err := r.Lists.Put(r.t.Context(), name, "")
	r.must(err)
	r.must(r.Lists.Apply(r.t.Context(), list, items, nil))
}

func (r rig) apply(name string, items []imports.ImportItem) lists.List {
	r.t.Helper()
	r.begin(name, items)
	r.must(r.Lists.Finish(r.t.Context()))
	list, err := r.Lists.Get(r.t.Context(), name)
	r.must(err)
	return list
}

func (r rig) feed(host string) feeds.Feed {
	r.t.Helper()
	feed, err := r.Feeds.Find(r.t.Context(), address(host))
	r.must(err)
	return feed
}

// filed returns every feed's folders, by host.
func (r rig) filed() map[string]string {
	filed := map[string]string{}
	for feed, err := range r.Feeds.All(r.t.Context()) {
		r.must(err)
		var paths []string
		for _, folder := range feed.Settings.Folders {
			paths = append(paths, strings.Join(folder, "/"))
		}
		slices.Sort(paths)
		filed[strings.TrimSuffix(feed.Host(), ".example")] = strings.Join(paths, " ")
	}
	return filed
}

func (r rig) expect(want map[string]string) {
	r.t.Helper()
	if got := r.filed(); !maps.Equal(got, want) {
		r.t.Fatalf("the feeds are filed as %q, want %q", got, want)
	}
}

func TestAFeedThatLeavesAListLeavesOnlyItsFolder(t *testing.T) {
	onBothEngines(t, store.Options{}, func(r rig) {
		_, _, err := r.Feeds.Enrol(r.t.Context(), catalog.Enrolment{Address: address("a"), Kept: true, Settings: feeds.Settings{Folders: [][]string{{"mine"}}}})
		r.must(err)
		r.apply("two", parse("a"))
		if list := r.apply("one", parse("a b:x b:y c:x")); list.Feeds != 3 || list.Added != 2 || list.Busy() {
			r.t.Errorf("the list is %+v", list)
		}
		r.expect(map[string]string{"a": "mine one two", "b": "one/x one/y", "c": "one/x"})
		if list := r.apply("one", parse("b:y c:z")); list.Left != 1 {
			r.t.Errorf("the list is %+v", list)
		}
		r.expect(map[string]string{"a": "mine two", "b": "one/y", "c": "one/z"})

		r.must(r.Lists.Delete(r.t.Context(), "one"))
		if _, err := r.Lists.Get(r.t.Context(), "one"); !errors.Is(err, db.ErrNotFound) {
			r.t.Errorf("a deleted list gives %v", err)
		}
		r.must(r.Lists.Finish(r.t.Context()))
		r.expect(map[string]string{"a": "mine two", "b": "", "c": ""})
	})
}

func TestABrokenOrEmptyListRemovesNothing(t *testing.T) {
	onBothEngines(t, store.Options{MaxFeeds: 1}, func(r rig) {
		list := r.apply("one", parse("a"))
		r.must(r.Lists.Fail(r.t.Context(), list, "it answered 500"))
		for _, items := range [][]imports.ImportItem{nil, parse("past-the-limit"), {{FeedID: feeds.NewID()}}} {
			if list := r.apply("one", items); list.Problem == "" || list.Skipped != len(items) {
				r.t.Errorf("after %v the list is %+v", items, list)
			}
			r.expect(map[string]string{"a": "one"})
		}
		if list := r.apply("one", parse("a")); list.Problem != "" {
			r.t.Errorf("the problem stays: %s", list.Problem)
		}
	})
}

func TestAListReplacesOnlyItsOwnTitles(t *testing.T) {
	onBothEngines(t, store.Options{}, func(r rig) {
		titled := func(title string) []imports.ImportItem {
			return []imports.ImportItem{{Address: address("a"), Title: title}, {Address: address("b"), Title: title}}
		}
		r.apply("one", titled("first"))
		_, err := r.Feeds.Update(r.t.Context(), r.feed("b").ID, func(feed *feeds.Feed, _ *feeds.Journal) error {
			feed.Settings.Title = "the operator's"
			return nil
		})
		r.must(err)
		r.apply("one", titled("second"))
		if a, b := r.feed("a").Settings.Title, r.feed("b").Settings.Title; a != "second" || b != "the operator's" {
			r.t.Errorf("the titles are %q and %q", a, b)
		}
	})
}

func TestAListIsDueUntilItsOwnURLHasBeenRead(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	onBothEngines(t, store.Options{Now: func() time.Time { return now }}, func(r rig) {
		ctx := r.t.Context()
		claim := func(want int) []lists.List {
			r.t.Helper()
			claimed, err := r.Lists.Claim(ctx, 10)
			if err != nil || len(claimed) != want {
				r.t.Fatalf("claimed %v, %v; want %d", claimed, err, want)
			}
			return claimed
		}
		if _, _, err := r.Lists.Put(ctx, "a/b", ""); !errors.Is(err, lists.ErrBadName) {
			r.t.Errorf("a name with a slash gives %v", err)
		}
		r.begin("file", nil)
		_, _, err := r.Lists.Put(ctx, "one", "https://old.example/")
		r.must(err)
		old := claim(1)[0]
		claim(0)
		_, created, err := r.Lists.Put(ctx, "one", "https://new.example/")
		if err != nil || created {
			r.t.Fatalf("created: %t, %v", created, err)
		}
		r.must(r.Lists.Apply(ctx, old, parse("old"), nil))
		r.must(r.Lists.Apply(ctx, claim(1)[0], parse("new"), nil))
		r.must(r.Lists.Finish(ctx))
		r.expect(map[string]string{"new": "one"})
		if due, err := r.Lists.NextDue(ctx); err != nil || !due.Equal(now.Add(lists.FetchEvery)) {
			r.t.Errorf("it is due at %v, %v", due, err)
		}
		r.must(r.Lists.RequestFetch(ctx, "one"))
		claim(1)
	})
}

// Versions are cut short after a few commits, and replaced or finished by two nodes at once.
func TestInterruptedVersionsEndAsTheLastSays(t *testing.T) {
	onBothEngines(t, store.Options{}, func(r rig) {
		dice := rand.New(rand.NewPCG(1, 2))
		interrupted := 0
		for round := range 12 {
			var text string
			want := map[string]string{}
			for _, n := range dice.Perm(60)[:20+dice.IntN(40)] {
				folder := dice.IntN(3)
				text += fmt.Sprintf(" h%d:%d", n, folder)
				want[fmt.Sprint("h", n)] = fmt.Sprint("one/", folder)
			}
			r.begin("one", parse(text))

			ctx, cancel := context.WithCancel(r.t.Context())
			stop := r.Watch(func(signal db.Signal) {
				if signal.Topic != lists.Topic {
					cancel()
				}
			})
			if r.Lists.Finish(ctx) != nil {
				interrupted++
			}
			stop()
			cancel()
			if round%2 == 0 {
				continue
			}

			var nodes sync.WaitGroup
			var errs [2]error
			for i := range errs {
				nodes.Go(func() { errs[i] = r.Lists.Finish(r.t.Context()) })
			}
			nodes.Wait()
			r.must(errors.Join(errs[:]...))
			for host := range r.filed() {
				want[host] += ""
			}
			r.expect(want)
		}
		if interrupted == 0 {
			r.t.Error("no version was interrupted")
		}
	})
}

func TestAMergedFeedStaysWhileTheListNamesEitherAddress(t *testing.T) {
	onBothEngines(t, store.Options{}, func(r rig) {
		r.apply("one", parse("a:x b:y c"))
		_, err := r.Feeds.Update(r.t.Context(), r.feed("b").ID, func(feed *feeds.Feed, _ *feeds.Journal) error {
			feed.Edition.Size = 1 // only a feed that has been fetched can take in another
			return nil
		})
		r.must(err)
		_, err = r.Merge(r.t.Context(), r.feed("a").ID, r.feed("b").ID)
		r.must(err)
		r.apply("one", parse("a:x c"))
		r.expect(map[string]string{"b": "one/x", "c": "one"})
		r.apply("one", parse("c"))
		r.expect(map[string]string{"b": "", "c": "one"})
	})
}
