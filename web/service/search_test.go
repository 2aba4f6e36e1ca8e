package service

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"feedweir/store"
	"feedweir/store/badgerdb"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/feeds/listing"
)

// A rig is the service on a store that has not listed its feeds yet.
type rig struct {
	*SearchService
	t *testing.T
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t}
	opened, err := badgerdb.Open(t.TempDir(), store.Options{})
	r.must(err)
	t.Cleanup(func() { opened.Close() })
	s, err := New(Parts{Store: opened}, Config{})
	r.must(err)
	r.SearchService = s.Search
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// The scan is the plain statement of what the pages show, so the index is held to it.
func TestIndexAnswersAsAScanDoes(t *testing.T) {
	r := newRig(t)
	ctx, dice, began := t.Context(), rand.New(rand.NewPCG(1, 2)), r.store.Now().Truncate(time.Second)
	var ids []string
	stir := func(step int) {
		if len(ids) < 8 || dice.IntN(5) == 0 {
			feed, _, err := r.store.Feeds.Enrol(ctx, catalog.Enrolment{Address: feeds.Address{URL: fmt.Sprint("https://a.example/", step)}, Kept: dice.IntN(2) == 0})
			r.must(err)
			ids = append(ids, feed.ID)
		}
		id, other, when := ids[dice.IntN(len(ids))], ids[dice.IntN(len(ids))], began.Add(-time.Duration(dice.IntN(300))*time.Hour-time.Minute)
		changes := []func(*feeds.Feed){
			func(f *feeds.Feed) { f.Edition.Size, f.Edition.Version, f.Poll.Failure = 1, 1, nil },
			func(f *feeds.Feed) { f.Poll.Failure, f.Poll.FailingSince = &feeds.Failure{}, when },
			func(f *feeds.Feed) { f.Edition.TurnedOver = when },
			func(f *feeds.Feed) {
				f.Edition.LastNew = when
				f.Audience.LastDay = feeds.SketchOf([]uint64{1 << 61, 2 << 61, 3 << 61}[:step%4]...)
			},
			func(f *feeds.Feed) { // so long that the card is stored compressed
				f.Former = []string{fmt.Sprint("https://before.example/", step, strings.Repeat("x", step%2*5000))}
			},
			func(f *feeds.Feed) {
				f.Push.Proven, f.Poll.Gone, f.Settings.Paused = step%2 == 0, step%5 == 0, step%7 == 0
			},
			func(f *feeds.Feed) {
				f.Settings.Title = []string{"", "A", "a b", "Émile", "Part 0", "Part 2", "Part 10", "新闻"}[step%8]
			},
			func(f *feeds.Feed) {
				f.Settings.Folders = [][]string{{"News", fmt.Sprint(step % 9)}, {"News", "3"}, {}, {"Art"}}[:step%5]
			},
		}
		var err error
		switch pick := dice.IntN(2*len(changes) + 2); pick {
		case 0:
			err = r.store.Remove(ctx, id)
		case 1:
			_, err = r.store.Merge(ctx, id, other)
		default:
			_, err = r.store.Feeds.Update(ctx, id, func(f *feeds.Feed, _ *feeds.Journal) error {
				changes[pick%len(changes)](f)
				return nil
			})
		}
		if !errors.Is(err, db.ErrNotFound) && !errors.Is(err, catalog.ErrCannotMerge) {
			r.must(err)
		}
	}
	for step := range 300 {
		if stir(step); step == 60 {
			if _, err := r.lookUpSurvey(ctx); !errors.Is(err, listing.ErrUnlisted) {
				t.Fatalf("before the migration: %v", err)
			}
			r.must(r.store.Migrate(ctx))
		}
		if step%20 == 0 {
			r.compareFoldersWithScan()
		}
		if step >= 60 && step%20 == 0 {
			r.compareIndexWithScan()
		}
	}
}

func (r *rig) compareIndexWithScan() {
	r.t.Helper()
	ctx := r.t.Context()
	looked, lookErr := r.lookUpSurvey(ctx)
	scanned, scanErr := r.scanSurvey(ctx)
	if r.must(errors.Join(lookErr, scanErr)); !reflect.DeepEqual(looked, scanned) {
		r.t.Fatalf("the index has %+v, and the feeds %+v", looked, scanned)
	}
	some, err := r.scanFeeds(ctx, &FeedQuery{}, 1)
	r.must(err)
	for _, query := range []string{
		"", "state=polled", "state=pushed", "state=failing", "state=stray", "state=missed", "sort=newest", "sort=added", "sort=readers",
		"q=emile", "q=part+1&sort=added", "q=新闻", "q=example/1", "q=before.example", "q=" + feeds.LogID(some.first[0]), "q=https://weir.example/f/" + some.first[0],
		"folder=News", "folder=News+/+3", "folder=New", "host=a.example", "host=example",
	} {
		values, err := url.ParseQuery(query)
		r.must(err)
		filter := FeedFilter{Search: values.Get("q"), State: feeds.State(values.Get("state")), Folder: values.Get("folder"), Host: values.Get("host")}
		q, err := readFeedQuery(filter, values.Get("sort"))
		r.must(err)
		all, err := r.scanFeeds(ctx, &q, math.MaxInt)
		r.must(err)
		for _, limit := range []int{1, 3, math.MaxInt} {
			for way, find := range map[string]func(context.Context, *FeedQuery, int) (findings, error){"list": r.findFeeds, "cards": r.searchItems} {
				found, err := find(ctx, &q, limit)
				r.must(err)
				got, want := fmt.Sprint(found.first, found.total(&q), found.counts.InOrder()), fmt.Sprint(all.first[:min(len(all.first), limit)], len(all.first), all.counts.InOrder())
				if got != want {
					r.t.Fatalf("?%s, up to %d: the %s have\n%s, and the feeds\n%s", query, limit, way, got, want)
				}
			}
		}
	}
}

func (r *rig) compareFoldersWithScan() {
	r.t.Helper()
	members, err := r.Views.countMembers(r.t.Context())
	r.must(err)
	for _, path := range []FolderPath{{"News"}, {"News", "3"}, {"Art"}} {
		found, err := r.scanFeeds(r.t.Context(), &FeedQuery{FeedFilter: FeedFilter{Folder: feeds.FormatFolder(path)}}, 1)
		r.must(err)
		if got, want := members[path.String()], found.counts.Total()+found.counts[stateStray]; got != want {
			r.t.Fatalf("%s is said to hold %d feeds, and holds %d", path, got, want)
		}
	}
}
