package enginetest

import (
	"errors"
	"fmt"
	"time"

	"feedweir/store"
	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/internal/engine"
)

func damageCases() []testCase {
	return []testCase{
		storeCase("a damaged host is rebuilt, and holds up no other", damagedHost),
		storeCase("a damaged feed is reported, and hides no other", damagedFeed),
		storeCase("a damaged feed is rebuilt under its id", damagedFeedIsRebuilt),
		storeCase("maintenance repairs a damaged listing", damagedListing),
		storeCase("damage to any one record stops nothing", anyDamage),
		storeCase("new credentials supersede the poll under way", credentialsInFlight),
	}
}

func (f *fixture) damage(table engine.Table, key string) {
	mustUpdate(f.t, f.engine, func(tx engine.Tx) error {
		record, err := tx.Get(table, key)
		if err != nil {
			return err
		}
		record.Value[len(record.Value)/2] ^= 1
		return tx.Put(table, record)
	})
}

func (f *fixture) damaged() string {
	records, err := f.Damaged(f.t.Context())
	f.must(err)
	return fmt.Sprint(records)
}

func (f *fixture) countsFeeds(count int) {
	f.t.Helper()
	listed := 0
	for _, err := range f.Feeds.All(f.t.Context()) {
		f.must(err)
		listed++
	}
	counted, err := f.Feeds.Count(f.t.Context())
	f.must(err)
	want(f, "feeds listed and counted", [2]int{listed, counted}, [2]int{count, count})
}

func damagedHost(f *fixture) {
	f.enrol("https://other.example/")
	second := f.enrol("https://example.com/2")
	f.damage(engine.Hosts, "example.com")
	for _, err := range f.Hosts.All(f.t.Context()) {
		f.must(err)
	}
	want(f, "reported", f.damaged(), "[{hosts example.com}]")
	want(f, "claims", len(f.claim()), 2)
	want(f, "reported once it is rebuilt", f.damaged(), "[]")

	f.damage(engine.Hosts, "example.com")
	f.must(f.Remove(f.t.Context(), second.ID))
	host, err := f.Hosts.Get(f.t.Context(), "example.com")
	f.must(err)
	want(f, "its queue", host.Queued, 1)
}

func damagedFeed(f *fixture) {
	f.poll(atom("1"))
	other := f.enrol("https://example.com/2")
	f.damage(engine.Feeds, f.id)
	for feed, err := range f.Feeds.All(f.t.Context()) {
		f.must(err)
		want(f, "a listed feed", feed.ID, other.ID)
	}
	want(f, "reported", f.damaged(), "[{feeds "+f.id+"}]")
	_, err := f.Feeds.Get(f.t.Context(), f.id)
	want(f, "reading it says so", errors.Is(err, db.ErrDamaged), true)

	f.must(f.Remove(f.t.Context(), f.id))
	want(f, "reported once it is removed", f.damaged(), "[]")
	f.countsFeeds(1)
	want(f, "its address gives a new feed", f.enrol("https://example.com/feed").ID != f.id, true)
	want(f, "which is found", f.find("https://example.com/feed") != "", true)
}

func damagedFeedIsRebuilt(f *fixture) {
	f.poll(atom("1"))
	f.damage(engine.Feeds, f.id)
	want(f, "found", f.find("https://example.com/feed"), "")
	want(f, "the id", f.enrol("https://example.com/feed").ID, f.id)
	f.poll(atom("2 1"))
	f.shows("2 1")
	f.countsFeeds(1)
}

// anyDamage damages one record of each table in turn, and goes on working.
func anyDamage(f *fixture) {
	newest := 2
	f.poll(atom("2 1"))
	for _, table := range engine.Tables() {
		newest++
		f.poll(atom(span(newest, newest-1)) + "junk")
		f.must(f.Tally.SaveCounts(f.t.Context()))
		for _, record := range stored(f.t, f.engine, table, engine.Range{Limit: 1}) {
			f.damage(table, record.Key)
		}
		_, err := f.Maintain(f.t.Context(), 90*24*time.Hour)
		f.must(err)
		_, err = f.Tally.Hours(f.t.Context(), time.Time{})
		f.must(err)
		want(f, fmt.Sprint("the feed's id after damage in ", table), f.enrol("https://example.com/feed").ID, f.id)
		for range 2 { // the first may only drop a place in the queue that the damage left
			f.pass(2 * time.Hour)
			for _, claim := range f.claim() {
				_, err := f.FinishPoll(f.t.Context(), &claim, f.result(atom(span(newest, newest-1))))
				f.must(err)
			}
		}
		f.shows(span(newest, newest-1))
		f.countsFeeds(1)
		f.logged(100)
	}
}

func credentialsInFlight(f *fixture) {
	f.poll(atom("1"))
	f.pass(time.Hour)
	claim := f.claimOne()
	result := f.result(atom("2 1"))
	result.Conclude = func(feed *feeds.Feed, _ *feeds.Journal, _ feeds.Change) { feed.Poll.ETag = `"old"` }
	_, err := f.Feeds.Configure(f.t.Context(), f.id, func(settings *feeds.Settings) error {
		settings.Request.Bearer = "token"
		return nil
	}, func(feed feeds.Feed, _ feeds.Journal) feeds.Plan { return feeds.Plan{At: feed.Poll.Planned} })
	f.must(err)

	_, err = f.FinishPoll(f.t.Context(), claim, result)
	want(f, "the poll under way", err, store.ErrSuperseded)
	f.pass(2 * hostGap)
	next := f.claimOne().Feed
	want(f, "the next poll's token and ETag", [2]string{next.Settings.Request.Bearer, next.Poll.ETag}, [2]string{"token", ""})
}
