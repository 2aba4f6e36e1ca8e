package enginetest

import (
	"fmt"
	"strings"
	"time"

	"feedweir/store/feeds"
	"feedweir/store/feeds/bulk"
	"feedweir/store/feeds/catalog"
	"feedweir/store/feeds/imports"
	"feedweir/store/feeds/listing"
	"feedweir/store/internal/engine"
)

func upkeepCases() []testCase {
	return []testCase{
		storeCase("two accounts' private feeds are not merged", privateMerges),
		storeCase("a merged feed finds its survivor, and can be parted from it", undoneMerge),
		storeCase("a folder has one spelling", folderSpellings),
		storeCase("a selection keeps the feeds that were counted", keptSelection),
		storeCase("an import whose list is damaged ends, and says why", damagedImport),
	}
}

// finds returns the ids of the feeds that a search finds.
func (f *fixture) finds(search listing.Search) string {
	f.t.Helper()
	var ids []string
	f.must(f.Migrate(f.t.Context()))
	f.must(f.Listing.Find(f.t.Context(), &search, func(item *listing.Item) { ids = append(ids, item.ID) }))
	return strings.Join(ids, " ")
}

func privateMerges(f *fixture) {
	f.poll(atom("1"))
	add := func(url string) string {
		f.pass(time.Minute)
		id := f.another(url, atom("1"))
		f.must(f.change(id, func(feed *feeds.Feed) { feed.Settings.Private = true }))
		return id
	}
	ann := add("https://ann:a@paid.example/")
	for _, pair := range [][2]string{
		{ann, add("https://bob:b@paid.example/")}, {ann, f.id}, {add("https://paid.example/?auth=A"), add("https://paid.example/?auth=B")},
	} {
		_, err := f.Merge(f.t.Context(), pair[0], pair[1])
		f.refuses("a merge", err, catalog.ErrCannotMerge)
	}
	_, err := f.Merge(f.t.Context(), add("https://ann:a@old.example/"), ann)
	f.must(err)
}

func undoneMerge(f *fixture) {
	ctx := f.t.Context()
	const url = "https://old.example/rss"
	f.poll(atom("1"))
	old := f.another(url, atom("1"))
	f.must(f.change(old, func(feed *feeds.Feed) {
		feed.Settings = feeds.Settings{Title: "Bygone", Urgent: true, Folders: [][]string{{"Old"}}}
	}))
	before := f.get(old)
	_, err := f.Merge(ctx, old, f.id)
	f.must(err)
	for _, word := range []string{"bygone", "old.example/rss", "https://weir.example/f/" + old} {
		want(f, "a search for "+word, f.finds(listing.Search{Words: []string{word}}), f.id)
	}

	after, err := f.Feeds.Unmerge(ctx, old)
	f.must(err)
	want(f, "its address and settings", fmt.Sprint(after.URL, after.Settings), fmt.Sprint(before.URL, before.Settings))
	want(f, "what the survivor has of it", len(f.feed().Merged)+len(f.feed().Settings.Folders), 0)
	want(f, "a search", f.finds(listing.Search{Words: []string{"bygone"}}), old)
	want(f, "its address", f.enrol(url).ID, old)
	f.countsFeeds(2)
	f.pass(time.Minute)
	polled := false
	for _, claim := range f.claim() {
		polled = polled || claim.Feed.URL == url
	}
	want(f, "it is polled again", polled, true)
	_, err = f.Feeds.Unmerge(ctx, old)
	f.refuses("a second time", err, catalog.ErrNotMerged)
}

func folderSpellings(f *fixture) {
	f.must(f.change(f.id, func(feed *feeds.Feed) {
		feed.Settings.Folders = [][]string{{"Tech ", " Rust"}, {"Tech", "Rust", ""}, {"A / B"}, {"AC/DC"}, {" "}}
	}))
	want(f, "the folders", fmt.Sprintf("%q", f.feed().Settings.Folders), `[["Tech" "Rust"] ["A / B"] ["AC/DC"]]`)
	for folder, found := range map[string]bool{"Tech  /  Rust": true, "Tech /": true, `A \/ B`: true, "AC/DC": true, "A": false, "AC": false, "Rust": false} {
		want(f, folder, f.finds(listing.Search{Folder: folder}) == f.id, found)
	}
	want(f, "a search for a bare accent", f.finds(listing.Search{Words: []string{listing.Fold("\u0301")}}), "")
}

func keptSelection(f *fixture) {
	ctx := f.t.Context()
	id, err := f.Bulk.Select(ctx, []string{f.id})
	f.must(err)
	selected, err := f.Bulk.Selected(ctx, id)
	f.must(err)
	want(f, "the selection", strings.Join(selected, " "), f.id)
	f.pass(25 * time.Hour)
	_, err = f.Maintain(ctx, time.Hour)
	f.must(err)
	_, err = f.Bulk.Selected(ctx, id)
	f.refuses("a day later", err, bulk.ErrSelectionExpired)
}

func damagedImport(f *fixture) {
	ctx := f.t.Context()
	job, err := f.Imports.BeginImport(ctx, []imports.ImportItem{{Line: 1, Address: f.address("https://a.example/")}}, nil)
	f.must(err)
	f.damage(engine.Imports, "list/"+job.ID)
	f.must(f.Imports.FinishImport(ctx, job.ID))
	job, err = f.Imports.Get(ctx, job.ID)
	f.must(err)
	want(f, "finished, with one skipped", !job.Finished.IsZero() && job.Skipped == 1, true)
	skips, err := f.Imports.ImportSkips(ctx, job.ID)
	f.must(err)
	want(f, "the cause is given", strings.Contains(fmt.Sprint(skips), "damaged"), true)
}
