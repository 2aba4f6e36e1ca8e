package enginetest

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"feedweir/store"
	"feedweir/store/db"
	"feedweir/store/events"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/store/internal/engine"
	"feedweir/store/push"
	"feedweir/store/views"
)

func eventCases() []testCase {
	return append(accessCases(),
		storeCase("events have their entries, in pages of any size", eventPages),
		storeCase("filters pick events, and a view or a merge repeats none", eventFilters),
		storeCase("a private feed's events come only by name, and unmasked", privateEvents),
		storeCase("followers get each event once, wherever they begin", eventFollowers),
		storeCase("the events of an entry that is purged or has expired go with it", eventsOfLostEntries),
		storeCase("a feed that falls silent is announced once", silentFeed),
		storeCase("each of many failing feeds is announced once", manyFailing),
		storeCase("of what an import brings to light, only a dead feed is news", quietImport),
		storeCase("to ask for a feed's new entries is to read it", eventReaders),
		storeCase("a folder's follower is known to every node, and to feeds that join", folderFollower),
		storeCase("the health check reads only the feeds that are due", dueChecks),
		storeCase("a webhook is owed only what it wants, and a void claim stores nothing", webhookClaims),
	)
}

// told names events as "new:3", or without an entry as "silent".
func told(events []events.Event) string {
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

func (f *fixture) events(filter events.Filter, pageSize int) (all []events.Event) {
	f.t.Helper()
	for page := (events.Page{More: true}); page.More; all = append(all, page.Events...) {
		var err error
		page, err = f.Events.Events(f.t.Context(), events.Query{After: page.Next, Limit: pageSize, Filter: filter})
		f.must(err)
		want(f, "the page is within its limit", len(page.Events) <= pageSize, true)
	}
	return all
}

func (f *fixture) tells(filter events.Filter, events string) {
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
		want(f, fmt.Sprint("in pages of ", size), told(f.events(events.Filter{}, size)), "new:2 new:3 new:4' retracted:3 updated:4' new:5 new:6")
	}

	end, err := f.Events.LogEnd(f.t.Context())
	f.must(err)
	f.poll(strings.ReplaceAll(atom("12 11 10 9 8 7"), "</entry>", "<content>"+strings.Repeat("word ", 50_000)+"</content></entry>"))
	page, err := f.Events.Events(f.t.Context(), events.Query{After: end, Limit: 100})
	f.must(err)
	want(f, "a page of large entries", told(page.Events), "new:7 new:8")
	want(f, "all events", len(f.events(events.Filter{}, 100)), 13)
}

func eventFilters(f *fixture) {
	ctx := f.t.Context()
	f.poll(atom("1"))
	other := f.another("https://other.example/feed", atom("50"))
	f.must(f.change(f.id, func(feed *feeds.Feed) { feed.Settings.Folders = [][]string{{"News", "Local"}} }))
	view, err := f.Views.Create(ctx, views.View{Name: "All", Feeds: []string{f.id, other}})
	f.must(err)
	f.push(atom("2"))
	f.pushTo(other, atom("51"))
	f.push(atom("2'"))
	f.must(f.Views.RefillView(ctx, view.ID))

	f.tells(events.Filter{}, "new:2' new:51 updated:2'")
	f.tells(events.Filter{Types: []changelog.EventType{changelog.EntryUpdated}}, "updated:2'")
	f.tells(events.Filter{Feeds: []string{other}}, "new:51")
	f.tells(events.Filter{Folders: [][]string{{"News"}}}, "new:2' updated:2'")
	f.tells(events.Filter{Folders: [][]string{{"Local"}}, Feeds: []string{other}}, "new:51")

	_, err = f.Merge(ctx, other, f.id)
	f.must(err)
	f.push(atom("60"))
	f.must(f.UpdateMerged(ctx, f.id))
	for _, feeds := range [][]string{nil, {other}, {f.id}, {other, f.id}} {
		want(f, fmt.Sprint("events of a later entry, for ", feeds), strings.Count(told(f.events(events.Filter{Feeds: feeds}, 100)), "new:60"), 1)
	}
}

func privateEvents(f *fixture) {
	const token, password = "3f9a1c0b7e5d4a2f8c6b", "hunter22"
	const url = "https://paid.example/rss/" + token
	f.poll(atom("1"))
	id := f.another(strings.Replace(url, "//", "//me:"+password+"@", 1), atom("1"))
	f.must(f.change(id, func(feed *feeds.Feed) {
		feed.Settings.Title = url
		feed.Settings.Folders = [][]string{{"Paid"}}
	}))
	f.pushTo(id, strings.Replace(atom("2"), "</entry>", `<link rel="enclosure" href="`+url+`/2.mp3"/><content type="html">&lt;b>Bold</content></entry>`, 1))
	f.tells(events.Filter{}, "")
	f.tells(events.Filter{Folders: [][]string{{"Paid"}}}, "")
	f.tells(events.Filter{Unrestricted: true}, "new:2")
	event := f.events(events.Filter{Feeds: []string{id}}, 100)[0]
	data := f.dataOf(event)
	want(f, "the enclosure", data.Entry.Attachments[0].URL, url+"/2.mp3")
	want(f, "the plain text", data.Entry.ContentText, "Bold")
	want(f, "the address", data.Feed.URL, url)
	want(f, "the password is told", strings.Contains(string(event.JSON), password), false)
	want(f, "the name for a chat", event.Source, "paid.example")
}

func (f *fixture) dataOf(event events.Event) events.Data {
	f.t.Helper()
	var envelope events.Envelope
	f.must(json.Unmarshal(event.JSON, &envelope))
	return envelope.Data
}

func eventFollowers(f *fixture) {
	const last = 120
	f.poll(atom("1"))
	var all []string
	var followers sync.WaitGroup
	for n := 2; n <= last; n++ {
		f.push(atom(fmt.Sprint(n)))
		if n%10 == 2 {
			follower := f.Events.Follow(events.Query{Limit: n/4 + 1})
			followers.Go(func() {
				defer follower.Close()
				var got []events.Event
				for len(got) < last-1 {
					page, err := follower.Next(f.t.Context(), time.Minute)
					if err != nil || len(page.Events) == 0 {
						break
					}
					got = append(got, page.Events...)
				}
				want(f, "a follower's events", told(got), told(f.events(events.Filter{}, 1000)))
			})
		}
		all = append(all, fmt.Sprint("new:", n))
	}
	followers.Wait()
	f.tells(events.Filter{}, strings.Join(all, " "))
}

// answerAfter has the feed answer some days later, and then looks at its health twice.
func (f *fixture) answerAfter(days int) {
	f.t.Helper()
	const day = 24 * time.Hour
	f.pass(time.Duration(days) * day)
	f.must(f.change(f.id, func(feed *feeds.Feed) { feed.Poll.Succeeded = f.Now() }))
	f.must(errors.Join(f.Events.CheckHealth(f.t.Context(), 3*day), f.Events.CheckHealth(f.t.Context(), 3*day)))
}

func silentFeed(f *fixture) {
	health := events.Filter{Types: []changelog.EventType{changelog.FeedSilent}}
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
			f.must(f.change(f.enrol(fmt.Sprint("https://example.com/", failing)).ID, func(feed *feeds.Feed) {
				feed.Edition.Version = 1
				feed.Edition.Size = 1
				feed.Poll.Failure = &feeds.Failure{}
				feed.Poll.FailingSince = f.Now()
			}))
		}
		f.answerAfter(4)
		f.tells(events.Filter{}, strings.TrimSpace(strings.Repeat("failing ", failing)))
	}
}

func quietImport(f *fixture) {
	dead := f.enrol("https://dead.example/feed").ID
	f.must(f.change(dead, func(feed *feeds.Feed) {
		feed.Kept = true
		feed.Poll.Failure = &feeds.Failure{}
		feed.Poll.FailingSince = f.Now()
		feed.Poll.Gone = true
	}))
	f.must(f.change(f.id, func(feed *feeds.Feed) { feed.Poll.MovedTo = "https://www.example.com/feed" }))
	f.poll(atom("8 7 6 5 4 3 2 1")) // of over a year ago
	move := func(to string) { f.must(f.change(f.id, func(feed *feeds.Feed) { feed.Move(f.address(to)) })) }
	move("https://www.example.com/feed")
	f.answerAfter(100)
	f.tells(events.Filter{}, "gone")
	move("https://elsewhere.example/feed?auth=TOKEN")
	f.tells(events.Filter{}, "gone moved")

	failing := f.enrol("https://failing.example/feed?auth=TOKEN").ID
	f.must(f.change(failing, func(feed *feeds.Feed) {
		feed.Kept = true
		feed.Poll.Failure = &feeds.Failure{}
		feed.Poll.FailingSince = f.Now()
	}))
	f.answerAfter(4)
	alerts, err := f.Events.Alerts(f.t.Context(), 10)
	f.must(err)
	want(f, "alerts", len(alerts), 3)
	want(f, "the latest", fmt.Sprint(alerts[0].Type, " ", alerts[0].URL), "feed.failing https://failing.example/")
	want(f, "the status feed has the token", strings.Contains(fmt.Sprint(alerts), "TOKEN"), false)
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
	f.Events.NoteReader(events.Filter{Folders: [][]string{{"Other"}}})
	f.Events.NoteReader(events.Filter{Types: []changelog.EventType{changelog.FeedGone}})
	read("programs that want other events", false)
	f.Events.NoteReader(events.Filter{})
	read("a program that wants all", true)
	read("nobody", false)
	view, err := f.Views.Create(ctx, views.View{Name: "One", Feeds: []string{f.id}})
	f.must(err)
	_, err = f.Push.CreateWebhook(ctx, push.WebhookSettings{Filter: events.Filter{Feeds: []string{view.ID}}})
	f.must(err)
	read("a webhook for a view of it", true)
	f.must(f.change(f.id, func(feed *feeds.Feed) { feed.Settings.Folders = [][]string{{"News"}} }))
	f.must(f.Remove(ctx, view.ID))
	read("a webhook for a view that is gone", false)
	view, err = f.Views.Create(ctx, views.View{Name: "News", Folders: [][]string{{"News"}}})
	f.must(err)
	f.must(f.change(view.ID, func(feed *feeds.Feed) { feed.Push.Subscribers = 1 }))
	read("a subscriber of its folder's view", true)
}

func folderFollower(f *fixture) {
	ctx := f.t.Context()
	f.poll(atom("1"))
	f.must(f.change(f.id, func(feed *feeds.Feed) { feed.Poll.Idle = true }))
	f.pass(2 * time.Hour)
	var signals atomic.Int32
	defer f.Watch(func(signal db.Signal) {
		if signal.Topic == events.TopicFollowers {
			signals.Add(1)
		}
	})()
	news := events.Filter{Folders: [][]string{{"News"}}}
	f.Events.NoteReader(news)
	f.Events.NoteReader(news)
	want(f, "signals for a new follower", signals.Load(), 1)
	f.must(f.VisitFollowed(ctx, time.Hour))
	want(f, "a feed outside the folder is idle", f.feed().Poll.Idle, true)

	other := store.New(f.engine, store.Options{Now: f.Now})
	f.must(other.VisitFollowed(ctx, time.Hour))
	feed, err := other.Feeds.Update(ctx, f.id, func(feed *feeds.Feed, _ *feeds.Journal) error {
		feed.Settings.Folders = [][]string{{"News", "Local"}}
		return nil
	})
	f.must(err)
	want(f, "it is idle once in the folder", feed.Poll.Idle, false)
	want(f, "its polls know of the follower", feed.Poll.FollowedUntil.After(f.Now()), true)
	f.claimOne()
}

func dueChecks(f *fixture) {
	const day = 24 * time.Hour
	ctx := f.t.Context()
	f.poll(atom("1"))
	f.must(f.change(f.id, func(feed *feeds.Feed) {
		feed.Poll.Failure = &feeds.Failure{}
		feed.Poll.FailingSince = f.Now()
	}))
	failing := events.Filter{Types: []changelog.EventType{changelog.FeedFailing}}
	f.must(f.Events.CheckHealth(ctx, 30*day))
	f.pass(4 * day)
	f.must(f.Events.CheckHealth(ctx, 30*day))
	f.tells(failing, "")
	f.must(f.Events.CheckHealth(ctx, 3*day))
	f.tells(failing, "failing")

	// To read a damaged record reports it.
	f.damage(engine.Feeds, f.id)
	f.pass(100 * day)
	f.must(f.Events.CheckHealth(ctx, 3*day))
	want(f, "damage that was met", f.damaged(), "[]")
}

func webhookClaims(f *fixture) {
	ctx := f.t.Context()
	f.poll(atom("1"))
	f.push(atom("2"))
	hook, err := f.Push.CreateWebhook(ctx, push.WebhookSettings{Filter: events.Filter{Types: []changelog.EventType{changelog.EntryNew}}})
	f.must(err)
	claim := func(what string, wanted int) []push.WebhookDelivery {
		f.t.Helper()
		f.must(f.Push.PassOnEvents(ctx))
		claimed, err := f.Push.ClaimWebhooks(ctx, 10)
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
	f.pass(db.Lease)
	again := claim("once that has lapsed", 1)

	end, err := f.Events.LogEnd(ctx)
	f.must(err)
	for i, d := range append(lapsed, again...) {
		f.must(f.Push.FinishWebhook(ctx, &push.WebhookResult{Ticket: d.Ticket, Delivered: end}))
		hook, err = f.Push.Webhook(ctx, hook.ID)
		f.must(err)
		want(f, "owed", hook.Owed(), i == 0)
	}
}

func eventsOfLostEntries(f *fixture) {
	watcher := f.Events.Follow(events.Query{Limit: 10}) // which keeps the newest events in memory
	defer watcher.Close()
	start, err := watcher.Next(f.t.Context(), 0)
	f.must(err)
	followed := func() string {
		follower := f.Events.Follow(events.Query{After: start.Next, Limit: 10})
		defer follower.Close()
		page, err := follower.Next(f.t.Context(), 0)
		f.must(err)
		return told(page.Events)
	}
	f.poll(atom("1"))
	f.poll(atom("3 2"))
	f.poll(atom("5 4"))
	want(f, "a follower's events", followed(), "new:2 new:3 new:4 new:5")
	f.must(f.PurgeEntry(f.t.Context(), f.id, "urn:entry:4"))
	want(f, "a follower's after a purge", followed(), "new:2 new:3 new:5")
	want(f, "pages after a purge", told(f.events(events.Filter{}, 1)), "new:2 new:3 new:5")
	f.keepFor(time.Hour)
	f.maintainAfter(2 * time.Hour)
	want(f, "pages once entries have expired", told(f.events(events.Filter{}, 1)), "new:5")
}
