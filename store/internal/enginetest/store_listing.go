package enginetest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/listing"
	"feedweir/store/internal/engine"
)

// damagedListing damages records of the listing at random, changes some feeds before
// anyone has noticed, and wants one maintenance pass to make all of it true again.
func damagedListing(f *fixture) {
	ctx := f.t.Context()
	dice := rand.New(rand.NewPCG(1, 2))
	f.must(f.Migrate(ctx))
	ids := []string{f.id}
	for i := range 7 {
		ids = append(ids, f.enrol(fmt.Sprint("https://example.com/", i)).ID)
	}
	stir := func() {
		_, err := f.Feeds.Update(ctx, ids[dice.IntN(len(ids))], func(feed *feeds.Feed, _ *feeds.Journal) error {
			feed.Kept = true
			feed.Settings.Title = fmt.Sprint(dice.IntN(100))
			feed.Settings.Paused = dice.IntN(3) == 0
			feed.Settings.Folders = [][]string{{"News", fmt.Sprint(dice.IntN(4))}}[:dice.IntN(2)]
			feed.Poll.Failure = []*feeds.Failure{nil, {}}[dice.IntN(2)]
			return nil
		})
		f.must(err)
	}
	for round := range 30 {
		stir()
		for table, prefixes := range map[engine.Table][]string{engine.Listing: {"place/", "title/", "failing/", "host/", "filed/"}, engine.Meta: {"states/", "folder/"}} {
			for i, prefix := range prefixes {
				if records := stored(f.t, f.engine, table, engine.Range{Prefix: prefix}); len(records) > 0 && (round>>i+len(table))%2 == 0 {
					f.damage(table, records[round%len(records)].Key)
				}
			}
		}
		for range round % 3 * 6 {
			stir()
		}
		_, err := f.Maintain(ctx, time.Hour)
		f.must(err)
		want(f, fmt.Sprint("the listing in round ", round), f.listing(), f.listingOfFeeds())
		want(f, "damage that is left", f.damaged(), "[]")
	}
}

// listing returns a line for each feed that a count, an item or an index holds.
func (f *fixture) listing() string {
	var lines []string
	ctx := f.t.Context()
	summary, err := f.Listing.Summarise(ctx, time.Time{}, 100)
	f.must(err)
	for state, feeds := range summary.States {
		lines = append(lines, slices.Repeat([]string{"counted " + string(state)}, feeds)...)
	}
	for _, id := range summary.Failing {
		lines = append(lines, "failing "+id)
	}
	folders, err := f.Listing.Folders(ctx, 0)
	f.must(err)
	for _, folder := range folders {
		lines = append(lines, slices.Repeat([]string{fmt.Sprint(folder.Path)}, folder.Feeds)...)
	}
	atHost, err := f.Listing.AtHost(ctx, "example.com")
	f.must(err)
	inNews, err := db.View(ctx, f.database(), func(r db.Reader) ([]string, error) { return listing.InFolders(r, [][]string{{"News"}}) })
	f.must(err)
	for _, id := range atHost {
		lines = append(lines, "example.com has "+id)
	}
	for _, id := range inNews {
		lines = append(lines, "News has "+id)
	}
	f.must(f.Listing.Find(ctx, &listing.Search{}, func(item *listing.Item) { lines = append(lines, fmt.Sprintf("%#v", *item)) }))
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// listingOfFeeds returns what listing should.
func (f *fixture) listingOfFeeds() string {
	var lines []string
	for feed, err := range f.Feeds.All(f.t.Context()) {
		f.must(err)
		lines = append(lines, "counted "+string(feed.State()), fmt.Sprintf("%#v", *listing.ItemOf(&feed)))
		lines = append(lines, feed.Host()+" has "+feed.ID)
		if feed.State() == feeds.StateFailing {
			lines = append(lines, "failing "+feed.ID)
		}
		for _, path := range feed.Settings.Folders {
			lines = append(lines, fmt.Sprint(path[:1]), fmt.Sprint(path), path[0]+" has "+feed.ID)
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}
