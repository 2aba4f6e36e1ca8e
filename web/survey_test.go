package web

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"reflect"
	"testing"
	"time"

	"feedweir/store"
)

// The scan is the plain statement of what the pages show, so the index is held to it.
func TestIndexAnswersAsAScanDoes(t *testing.T) {
	r := newRig(t, rigOptions{unmigrated: true})
	ctx, dice, began := t.Context(), rand.New(rand.NewPCG(1, 2)), r.store.Now().Truncate(time.Second)
	var ids []string
	stir := func(step int) {
		if len(ids) < 8 || dice.IntN(5) == 0 {
			feed, _, err := r.store.Enrol(ctx, store.Enrolment{Address: store.Address{URL: fmt.Sprint("https://a.example/", step)}, Kept: dice.IntN(2) == 0})
			r.must(err)
			ids = append(ids, feed.ID)
		}
		id, other, when := ids[dice.IntN(len(ids))], ids[dice.IntN(len(ids))], began.Add(-time.Duration(dice.IntN(300))*time.Hour-time.Minute)
		changes := []func(*store.Feed){
			func(f *store.Feed) { f.Edition.Size, f.Edition.Version, f.Poll.Failure = 1, 1, nil },
			func(f *store.Feed) { f.Poll.Failure, f.Poll.FailingSince = &store.Failure{}, when },
			func(f *store.Feed) { f.Edition.TurnedOver = when },
			func(f *store.Feed) {
				f.Push.Proven, f.Poll.Gone, f.Settings.Paused = step%2 == 0, step%5 == 0, step%7 == 0
			},
			func(f *store.Feed) {
				f.Settings.Title = []string{"", "A", "a b", "Émile", "Part 0", "Part 2", "Part 10", "新闻"}[step%8]
			},
			func(f *store.Feed) {
				f.Settings.Folders = [][]string{{"News", fmt.Sprint(step % 9)}, {}, {"Art"}}[:step%4]
			},
		}
		var err error
		switch pick := dice.IntN(2*len(changes) + 2); pick {
		case 0:
			err = r.store.Remove(ctx, id)
		case 1:
			_, err = r.store.Merge(ctx, id, other)
		default:
			_, err = r.store.UpdateFeed(ctx, id, func(f *store.Feed, _ *store.Journal) error {
				changes[pick%len(changes)](f)
				return nil
			})
		}
		if !errors.Is(err, store.ErrNotFound) && !errors.Is(err, store.ErrCannotMerge) {
			r.must(err)
		}
	}
	for step := range 300 {
		if stir(step); step == 60 {
			if _, err := r.lookUpSurvey(ctx); !errors.Is(err, store.ErrUnlisted) {
				t.Fatalf("before the migration: %v", err)
			}
			r.must(r.store.Migrate(ctx))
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
	for _, query := range []string{"", "per_page=3&page=2", "per_page=4&page=99", "state=polled", "state=pushed", "state=failing", "state=stray"} {
		request := httptest.NewRequest(http.MethodGet, "/admin/feeds?"+query, nil)
		var a feedList
		a.Query, lookErr = readFeedQuery(request.URL.Query())
		a.paging, scanErr = readPaging(request)
		r.must(errors.Join(lookErr, scanErr))
		b := a
		lookedIDs, lookErr := r.lookUpFeeds(ctx, &a)
		scannedIDs, scanErr := r.scanFeeds(ctx, &b)
		r.must(errors.Join(lookErr, scanErr))
		if got, want := fmt.Sprint(lookedIDs, a.paging, a.Folders, a.Counts.InOrder()), fmt.Sprint(scannedIDs, b.paging, b.Folders, b.Counts.InOrder()); got != want {
			r.t.Fatalf("?%s: the index has\n%s, and the feeds\n%s", query, got, want)
		}
	}
}
