package enginetest

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"feedweir/store"
	"feedweir/store/internal/db"
)

func eventCases() []testCase {
	return []testCase{
		storeCase("events have their entries, in pages of any size", eventPages),
		storeCase("filters pick events, and a view or a merge repeats none", eventFilters),
		storeCase("no event holds a secret of its feed", eventSecrets),
		storeCase("followers get each event once, wherever they begin", eventFollowers),
		storeCase("a feed that falls silent is announced once", silentFeed),
		storeCase("each of many failing feeds is announced once", manyFailing),
		storeCase("what an import brings to light is no news", quietImport),
		storeCase("to ask for a feed's new entries is to read it", eventReaders),
		storeCase("a webhook is owed only what it wants, and a void claim stores nothing", webhookClaims),
	}
}

// told names events as "new:3", or without an entry as "silent".
func told(events []store.LogEvent) string {
	var names []string
	for _, event := range events {
		_, name, _ := strings.Cut(string(event.Type), ".")
		if entry, ok := strings.CutPrefix(event.Title, "entry "); ok {
			name += ":" + entry
		}
		names = append(names, name)
	}
	return strings.Join(names, " ")
}

func (f *fixture) events(filter store.EventFilter, pageSize int) (all []store.LogEvent) {
	f.t.Helper()
	for page := (store.EventPage{More: true}); page.More; all = append(all, page.Events...) {
		var err error
		page, err = f.Events(f.t.Context(), store.EventQuery{After: page.Next, Limit: pageSize, Filter: filter})
		f.must(err)
		want(f, "the page is within its limit", len(page.Events) <= pageSize, true)
	}
	return all
}

func (f *fixture) tells(filter store.EventFilter, events string) {
	f.t.Helper()
	want(f, fmt.Sprintf("the events of %+v", filter), told(f.events(filter, 100)), events)
}

// another enrols a feed and gives it its first document.
func (f *fixture) another(url, raw string) (id string) {
	f.t.Helper()
	id = f.enrol(url).ID
	_, err := f.FinishPoll(f.t.Context(), f.claimOne(), f.result(raw))
	f.must(err)
	return id
}

func (f *fixture) pushTo(id, raw string) {
	f.t.Helper()
	_, err := f.AcceptPush(f.t.Context(), id, arrival(raw), time.Minute)
	f.must(err)
}

func eventPages(f *fixture) {
	f.poll(atom("1"))
	f.poll(atom("4 3 2"))
	f.poll(atom("4' 2"))
	f.poll(atom("6 5"))
	for size := 1; size <= 8; size++ {
		want(f, fmt.Sprint("in pages of ", size), told(f.events(store.EventFilter{}, size)), "new:2 new:3 new:4' retracted:3 updated:4' new:5 new:6")
	}

	end, err := f.LogEnd(f.t.Context())
	f.must(err)
	f.poll(strings.ReplaceAll(atom("12 11 10 9 8 7"), "</entry>", "<content>"+strings.Repeat("word ", 50_000)+"</content></entry>"))
	page, err := f.Events(f.t.Context(), store.EventQuery{After: end, Limit: 100})
	f.must(err)
	want(f, "a page of large entries", told(page.Events), "new:7 new:8")
	want(f, "all events", len(f.events(store.EventFilter{}, 100)), 13)
}

func eventFilters(f *fixture) {
	ctx := f.t.Context()
	f.poll(atom("1"))
	other := f.another("https://other.example/feed", atom("50"))
	f.must(f.change(f.id, func(feed *store.Feed) { feed.Settings.Folders = [][]string{{"News", "Local"}} }))
	view, err := f.CreateView(ctx, store.View{Name: "All", Feeds: []string{f.id, other}})
	f.must(err)
	f.push(atom("2"))
	f.pushTo(other, atom("51"))
	f.push(atom("2'"))
	f.must(f.RefillView(ctx, view.ID))

	f.tells(store.EventFilter{}, "new:2' new:51 updated:2'")
	f.tells(store.EventFilter{Types: []store.EventType{store.EntryUpdated}}, "updated:2'")
	f.tells(store.EventFilter{Feeds: []string{other}}, "new:51")
	f.tells(store.EventFilter{Folders: [][]string{{"News"}}}, "new:2' updated:2'")
	f.tells(store.EventFilter{Folders: [][]string{{"Local"}}, Feeds: []string{other}}, "new:51")

	_, err = f.Merge(ctx, other, f.id)
	f.must(err)
	f.push(atom("60"))
	f.must(f.UpdateMerged(ctx, f.id))
	for _, feeds := range [][]string{nil, {other}, {f.id}, {other, f.id}} {
		want(f, fmt.Sprint("events of a later entry, for ", feeds), strings.Count(told(f.events(store.EventFilter{Feeds: feeds}, 100)), "new:60"), 1)
	}
}

func eventSecrets(f *fixture) {
	const inPath, inQuery, password = "3f9a1c0b7e5d4a2f8c6b", "open+sesame%21", "hunter22"
	f.poll(atom("1"))
	id := f.another("https://me:"+password+"@paid.example/rss/"+inPath+"?keywords=golang&apiKey="+inQuery, atom("1"))
	f.pushTo(id, strings.Replace(atom("2"), "</entry>", `<link rel="enclosure" href="https://paid.example/`+inPath+`/2.mp3?k=`+inQuery+`"/>`+
		"<content>golang, for me:"+password+"</content></entry>", 1))
	f.tells(store.EventFilter{PublicOnly: true}, "")
	event := f.events(store.EventFilter{}, 100)[0]
	for _, secret := range []string{inPath, inQuery, password} {
		want(f, secret+" is in "+string(event.JSON), strings.Contains(string(event.JSON), secret), false)
	}
	want(f, "the rest is kept, as JSON", json.Valid(event.JSON) && strings.Contains(string(event.JSON), "golang, for me:***"), true)
}

func eventFollowers(f *fixture) {
	const last = 120
	f.poll(atom("1"))
	var all []string
	var followers sync.WaitGroup
	for n := 2; n <= last; n++ {
		if f.push(atom(fmt.Sprint(n))); n%10 == 2 {
			follower := f.Follow(store.EventQuery{Limit: n/4 + 1})
			followers.Go(func() {
				defer follower.Close()
				var got []store.LogEvent
				for len(got) < last-1 {
					page, err := follower.Next(f.t.Context(), time.Minute)
					if err != nil || len(page.Events) == 0 {
						break
					}
					got = append(got, page.Events...)
				}
				want(f, "a follower's events", told(got), told(f.events(store.EventFilter{}, 1000)))
			})
		}
		all = append(all, fmt.Sprint("new:", n))
	}
	followers.Wait()
	f.tells(store.EventFilter{}, strings.Join(all, " "))
}

// answerAfter has the feed answer some days later, and then looks at its health twice.
func (f *fixture) answerAfter(days int) {
	f.t.Helper()
	const day = 24 * time.Hour
	f.pass(time.Duration(days) * day)
	f.must(f.change(f.id, func(feed *store.Feed) { feed.Poll.Succeeded = f.Now() }))
	f.must(errors.Join(f.CheckHealth(f.t.Context(), 3*day), f.CheckHealth(f.t.Context(), 3*day)))
}

func silentFeed(f *fixture) {
	health := store.EventFilter{Types: []store.EventType{store.FeedSilent}}
	f.poll(atom(""))
	for week := range 6 {
		f.answerAfter(7)
		f.push(dated(atom(fmt.Sprint(week)), f.Now()))
	}
	f.answerAfter(27)
	f.tells(health, "")
	f.answerAfter(2)
	f.tells(health, "silent")
	f.answerAfter(100)
	f.tells(health, "silent")

	f.push(dated(atom("9"), f.Now()))
	f.answerAfter(100) // which it has now been known to do
	f.tells(health, "silent")
	f.answerAfter(500)
	f.tells(health, "silent silent")
}

func manyFailing(f *fixture) {
	failing := 0
	for _, wave := range []int{7, db.BatchSize + 1, 7} {
		for range wave {
			failing++
			f.must(f.change(f.enrol(fmt.Sprint("https://example.com/", failing)).ID, func(feed *store.Feed) {
				feed.Edition.Version, feed.Edition.Size, feed.Poll.Failure, feed.Poll.FailingSince = 1, 1, &store.Failure{}, f.Now()
			}))
		}
		f.answerAfter(4)
		f.tells(store.EventFilter{}, strings.TrimSpace(strings.Repeat("failing ", failing)))
	}
}

func quietImport(f *fixture) {
	dead := f.enrol("https://dead.example/feed").ID
	f.must(f.change(dead, func(feed *store.Feed) {
		feed.Kept, feed.Poll.Failure, feed.Poll.FailingSince, feed.Poll.Gone = true, &store.Failure{}, f.Now(), true
	}))
	f.must(f.change(f.id, func(feed *store.Feed) { feed.Poll.MovedTo = "https://www.example.com/feed" }))
	f.poll(atom("8 7 6 5 4 3 2 1")) // of over a year ago
	move := func(to string) { f.must(f.change(f.id, func(feed *store.Feed) { feed.Move(f.address(to)) })) }
	move("https://www.example.com/feed")
	f.answerAfter(100)
	f.tells(store.EventFilter{}, "")
	move("https://elsewhere.example/feed")
	f.tells(store.EventFilter{}, "moved")
}

func eventReaders(f *fixture) {
	ctx := f.t.Context()
	f.poll(atom("1"))
	read := func(what string, wanted bool) {
		f.t.Helper()
		f.pass(2 * time.Hour)
		f.must(f.VisitFollowed(ctx, time.Hour))
		want(f, "read by "+what, f.feed().Audience.LastRead.Equal(f.Now()), wanted)
	}
	f.NoteReader(store.EventFilter{Folders: [][]string{{"Other"}}})
	f.NoteReader(store.EventFilter{Types: []store.EventType{store.FeedGone}})
	read("programs that want other events", false)
	f.NoteReader(store.EventFilter{})
	read("a program that wants all", true)
	read("nobody", false)
	view, err := f.CreateView(ctx, store.View{Name: "One", Feeds: []string{f.id}})
	f.must(err)
	_, err = f.CreateWebhook(ctx, store.WebhookSettings{Filter: store.EventFilter{Feeds: []string{view.ID}}})
	f.must(err)
	read("a webhook for a view of it", true)
}

func webhookClaims(f *fixture) {
	ctx := f.t.Context()
	f.poll(atom("1"))
	f.push(atom("2"))
	hook, err := f.CreateWebhook(ctx, store.WebhookSettings{Filter: store.EventFilter{Types: []store.EventType{store.EntryNew}}})
	f.must(err)
	claim := func(what string, wanted int) []store.WebhookDelivery {
		f.t.Helper()
		f.must(f.PassOnEvents(ctx))
		claimed, err := f.ClaimWebhooks(ctx, 10)
		f.must(err)
		want(f, "claims "+what, len(claimed), wanted)
		return claimed
	}
	f.push(atom("2'"))
	claim("for what is older, or of another type", 0)
	f.push(atom("3"))
	lapsed := claim("for a new entry", 1)
	f.push(atom("4"))
	claim("while one is under way", 0)
	f.pass(store.Lease)
	again := claim("once that has lapsed", 1)

	end, err := f.LogEnd(ctx)
	f.must(err)
	for i, d := range append(lapsed, again...) {
		f.must(f.FinishWebhook(ctx, &store.WebhookResult{Ticket: d.Ticket, Delivered: end}))
		hook, err = f.Webhook(ctx, hook.ID)
		f.must(err)
		want(f, "owed", hook.Owed(), i == 0)
	}
}
