package enginetest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"feedweir/store/access"
	"feedweir/store/accounts"
	"feedweir/store/db"
	"feedweir/store/events"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/internal/engine"
	"feedweir/store/push"
	"feedweir/store/views"
)

func accessCases() []testCase {
	return []testCase{
		storeCase("a key's address is its own, and ends with it", keyAddresses),
		storeCase("the operator's addresses can be replaced", replacedAddresses),
		storeCase("followers share a poll, and learn nothing of each other", sharedFollows),
		storeCase("a follow hears of a first fetch that fails", failingFollow),
		storeCase("a key has at most max_feeds", maxFeeds),
		storeCase("follows made at once are counted truly", concurrentFollows),
		storeCase("a full store does not tell of another key's feed", fullStore),
		storeCase("a feed that nobody follows any longer goes idle", idleFollows),
		storeCase("a key hears only of what it was given", givenEvents),
		storeCase("keys lose a feed that is made private", statedPrivacy),
		storeCase("keys stay with a public copy of a feed that gains credentials", gainedCredentials),
		storeCase("a key's index gives what the log does", indexedEvents),
		storeCase("a key's stream is its own, and ends with it", keyStream),
		storeCase("stored keys and webhooks keep their feeds", inheritedAccess),
	}
}

const (
	followURL   = "https://other.example/feed?auth=TOKEN"
	followScope = accounts.ScopeFollow | accounts.ScopeEvents
)

func (f *fixture) key(settings accounts.KeySettings) string {
	f.t.Helper()
	key, _, err := f.Accounts.NewKey(f.t.Context(), settings)
	f.must(err)
	return key.ID
}

func (f *fixture) follow(key, name, url string) access.FollowStatus {
	f.t.Helper()
	status, _, err := f.Access.PutFollow(f.t.Context(), key, name, f.address(url))
	f.must(err)
	return status
}

// opens returns the id of the feed that an address gives, or "".
func (f *fixture) opens(address string) string {
	f.t.Helper()
	pass, err := db.OrZero(f.Access.Resolve(f.t.Context(), address))
	f.must(err)
	return pass.Feed.ID
}

func (f *fixture) get(id string) feeds.Feed {
	f.t.Helper()
	feed, err := f.Feeds.Get(f.t.Context(), id)
	f.must(err)
	return feed
}

// fetchFirst gives the one feed that is due its document.
func (f *fixture) fetchFirst(raw string) {
	f.t.Helper()
	_, err := f.FinishPoll(f.t.Context(), f.claimOne(), f.result(raw))
	f.must(err)
}

func (f *fixture) refuses(what string, err, wanted error) {
	f.t.Helper()
	if !errors.Is(err, wanted) {
		f.t.Errorf("%s: got %v, want %v", what, err, wanted)
	}
}

func (f *fixture) grantRecords() int {
	return len(stored(f.t, f.engine, engine.Grants, engine.Range{}))
}

func keyAddresses(f *fixture) {
	ctx := f.t.Context()
	ann := f.key(accounts.KeySettings{})
	bob := f.key(accounts.KeySettings{})
	read := func(key string) string {
		pass, err := f.Access.Read(ctx, key, f.address(f.feed().URL))
		f.must(err)
		return pass.Address
	}
	anns := read(ann)
	bobs := read(bob)
	want(f, "the address again", read(ann), anns)
	want(f, "it is shared, or holds the id", anns == bobs || strings.Contains(anns, f.id), false)
	want(f, "what it opens", f.opens(anns), f.id)
	want(f, "one key's signature under another's name", f.opens(bobs[:16]+anns[16:]), "")
	holders, err := f.Access.Holders(ctx, new(f.feed()))
	f.must(err)
	want(f, "holders", len(holders), 2)

	f.must(f.Access.Revoke(ctx, ann))
	want(f, "after its key is revoked", f.opens(anns), "")
	want(f, "the other's", f.opens(bobs), f.id)
	_, err = f.Access.Read(ctx, ann, f.address(f.feed().URL))
	f.refuses("a revoked key", err, access.ErrRevoked)

	_, err = f.Accounts.ConfigureKey(ctx, bob, func(s *accounts.KeySettings) error {
		s.Scopes = accounts.ScopeMetrics
		return nil
	})
	f.must(err)
	want(f, "after its key loses the scope", f.opens(bobs), "")
	f.must(f.Accounts.RevokeKey(ctx, bob)) // as a kill in the middle of Revoke leaves it
	f.must(f.SweepKeys(ctx))
	want(f, "records left", f.grantRecords(), 0)
}

func replacedAddresses(f *fixture) {
	ctx := f.t.Context()
	f.poll(atom("1"))
	merged := f.another("https://other.example/feed", atom("1"))
	_, err := f.Merge(ctx, merged, f.id)
	f.must(err)
	view, err := f.Views.Create(ctx, views.View{Name: "One", Feeds: []string{f.id}})
	f.must(err)
	keys := f.follow(f.key(accounts.KeySettings{Scopes: followScope}), "a", f.feed().URL).Address

	feed, err := f.Feeds.ReplaceAddress(ctx, f.id)
	f.must(err)
	first := feed.OperatorAddress()
	want(f, "the old addresses", f.opens(f.id)+f.opens(merged), "")
	want(f, "the new one", f.opens(first), f.id)
	want(f, "the view's", f.opens(view.ID), view.ID)

	count, err := f.Feeds.ReplaceAllAddresses(ctx)
	f.must(err)
	want(f, "replaced", count, 3)
	want(f, "the old addresses", f.opens(first)+f.opens(view.ID), "")
	for _, id := range []string{f.id, merged, view.ID} {
		feed := f.get(id)
		want(f, "a new address", f.opens(feed.OperatorAddress()), id)
	}
	want(f, "a key's", f.opens(keys), f.id)
}

func sharedFollows(f *fixture) {
	f.poll(atom("1"))
	ann := f.key(accounts.KeySettings{Scopes: followScope})
	bob := f.key(accounts.KeySettings{Scopes: followScope})
	anns := f.follow(ann, "ann's", followURL)
	want(f, "the state", anns.State, access.FollowPending)
	f.fetchFirst(atom("1"))
	id := f.opens(anns.Address)
	f.pushTo(id, atom("2"))
	f.must(f.change(id, func(feed *feeds.Feed) {
		feed.Settings.Title = "Operator's"
		feed.Settings.Folders = [][]string{{"Operator's"}}
	}))
	bobs := f.follow(bob, "bob's", followURL)
	f.follow(bob, "bob's", followURL)
	want(f, "polls for the second follower", len(f.claim()), 0)
	f.pushTo(id, atom("3"))
	f.push(atom("9"))

	f.tells(events.Filter{Key: ann}, "ready new:2 new:3")
	f.tells(events.Filter{Key: bob}, "ready new:3")
	f.tells(events.Filter{Key: bob, Feeds: []string{bobs.Address}}, "ready new:3")
	f.tells(events.Filter{Key: bob, Feeds: []string{f.id, anns.Address}, Folders: [][]string{{"Operator's"}}}, "")
	f.tells(events.Filter{}, "new:9")
	f.tells(events.Filter{Key: f.key(accounts.KeySettings{Scopes: accounts.ScopeEvents, AllFeeds: true})}, "new:9")
	for _, event := range f.events(events.Filter{Key: bob}, 100) {
		data := f.dataOf(event)
		want(f, "the follow and its feed", fmt.Sprint(data.Follow, " ", data.Feed), fmt.Sprint("bob's ", events.FeedFacts{ID: bobs.Address, Title: "Feed", URL: followURL}))
	}

	f.follow(bob, "again", followURL)
	f.pushTo(id, atom("4"))
	all := f.events(events.Filter{Key: bob}, 100)
	want(f, "the second name's ready", f.dataOf(all[2]).Follow, "again")
	want(f, "both names", fmt.Sprint(f.dataOf(all[3]).Follows), "[again bob's]")
	page, err := f.Access.Follows(f.t.Context(), bob, "again", 10)
	f.must(err)
	want(f, "the follows after the first", fmt.Sprint(page), fmt.Sprint([]access.FollowStatus{bobs}))

	f.enrol(followURL)
	f.tells(events.Filter{}, "new:2 new:3 new:9 new:4")
}

func failingFollow(f *fixture) {
	ctx := f.t.Context()
	f.poll(atom("1"))
	ann := f.key(accounts.KeySettings{Scopes: followScope})
	bob := f.key(accounts.KeySettings{Scopes: followScope})
	id := f.opens(f.follow(ann, "a", followURL).Address)
	for range 2 {
		f.must(f.change(id, func(feed *feeds.Feed) { feed.Poll.Failure = &feeds.Failure{Cause: feeds.CauseNotFound, Message: "404"} }))
	}
	want(f, "it is given up", new(f.get(id)).Stray(), false)
	want(f, "a second follow's state", f.follow(bob, "b", followURL).State, access.FollowFailing)
	f.fetchFirst(atom("1"))
	f.tells(events.Filter{Key: ann}, "failing ready")
	f.tells(events.Filter{Key: bob}, "failing ready")
	f.tells(events.Filter{Unrestricted: true}, "")
	f.tells(events.Filter{Unrestricted: true, Types: []changelog.EventType{changelog.FeedReady}}, "ready")

	for _, name := range []string{"", "a\nb", "\xff", strings.Repeat("x", 201)} {
		_, _, err := f.Access.PutFollow(ctx, ann, name, f.address(followURL))
		f.refuses("a bad name", err, access.ErrBadName)
	}
	_, _, err := f.Access.PutFollow(ctx, f.key(accounts.KeySettings{}), "a", f.address(followURL))
	f.refuses("a reader's key", err, access.ErrScope)
	f.refuses("another's name", f.Access.DeleteFollow(ctx, bob, "a"), db.ErrNotFound)
}

func maxFeeds(f *fixture) {
	ctx := f.t.Context()
	key := f.key(accounts.KeySettings{Scopes: accounts.ScopeRead | accounts.ScopeFollow, MaxFeeds: 2})
	_, err := f.Access.Read(ctx, key, f.address("https://a.example/1"))
	f.must(err)
	f.follow(key, "x", "https://a.example/2")
	full := func() {
		f.t.Helper()
		_, _, err = f.Access.PutFollow(ctx, key, "y", f.address("https://a.example/9"))
		f.refuses("one more", err, access.ErrTooMany)
	}
	full()
	f.countsFeeds(3)
	moved := f.follow(key, "x", "https://a.example/3") // which frees a place
	full()

	f.must(f.Remove(ctx, f.opens(moved.Address)))
	status, err := f.Access.Follow(ctx, key, "x")
	f.must(err)
	want(f, "a removed feed's follow", status.State, access.FollowEnded)
	f.follow(key, "x", "https://a.example/4")
	f.follow(key, "z", "https://a.example/4")
	full()
	f.pass(31 * 24 * time.Hour) // without reading the first
	f.follow(key, "y", "https://a.example/9")
}

func concurrentFollows(f *fixture) {
	key := f.key(accounts.KeySettings{Scopes: followScope, MaxFeeds: 5})
	var all sync.WaitGroup
	for i := range 12 {
		address := f.address(fmt.Sprintf("https://h%d.example/%d", i%3, i))
		all.Go(func() {
			if _, _, err := f.Access.PutFollow(f.t.Context(), key, fmt.Sprint(i), address); err != nil {
				f.refuses("past the limit", err, access.ErrTooMany)
			}
		})
	}
	all.Wait()
	follows, err := f.Access.Follows(f.t.Context(), key, "", 100)
	f.must(err)
	want(f, "follows", len(follows), 5)
	f.countsFeeds(6)
}

func fullStore(f *fixture) {
	ann := f.key(accounts.KeySettings{Scopes: followScope})
	bob := f.key(accounts.KeySettings{Scopes: followScope})
	for i := range 39 {
		f.follow(ann, fmt.Sprint(i), fmt.Sprint("https://a.example/", i))
	}
	for _, url := range []string{"https://a.example/0", "https://a.example/unknown"} {
		_, _, err := f.Access.PutFollow(f.t.Context(), bob, "a", f.address(url))
		f.refuses(url, err, catalog.ErrFull)
	}
	f.follow(bob, "the operator's", f.feed().URL)
	f.must(f.Access.Revoke(f.t.Context(), ann))
	f.must(f.Access.Revoke(f.t.Context(), bob))
	want(f, "records left", f.grantRecords(), 0)
}

func idleFollows(f *fixture) {
	ctx := f.t.Context()
	f.poll(atom("1"))
	ann := f.key(accounts.KeySettings{Scopes: followScope})
	bob := f.key(accounts.KeySettings{Scopes: followScope})
	address := f.follow(ann, "a", followURL).Address
	id := f.opens(address)
	f.follow(bob, "b", followURL)
	f.follow(bob, "the operator's", f.feed().URL)
	f.fetchFirst(atom("1"))
	is := func(id string, followed, idle bool) {
		f.t.Helper()
		feed := f.get(id)
		want(f, "followed and idle", [2]bool{feed.Sharing.Followed, feed.Poll.Idle}, [2]bool{followed, idle})
	}
	f.must(f.Access.DeleteFollow(ctx, ann, "a"))
	want(f, "the address of an ended follow", f.opens(address), "")
	is(id, true, false)
	f.must(f.Access.Revoke(ctx, bob))
	is(id, false, true)
	is(f.id, false, false)
	want(f, "the address on following again", f.follow(ann, "a", followURL).Address, address)
	is(id, true, false)
}

func givenEvents(f *fixture) {
	ctx := f.t.Context()
	_, _, err := f.Accounts.NewKey(ctx, accounts.KeySettings{Scopes: accounts.ScopeEvents})
	f.refuses("a key that would see nothing", err, accounts.ErrSeesNothing)

	f.poll(atom("1"))
	filed := f.another(followURL, atom("50"))
	private := f.another("https://me:secret@paid.example/", atom("70"))
	for _, id := range []string{filed, private} {
		f.must(f.change(id, func(feed *feeds.Feed) { feed.Settings.Folders = [][]string{{"News", "Local"}, {"Mine"}} }))
	}
	f.push(atom("2"))
	f.pushTo(filed, atom("51"))
	f.pushTo(private, atom("71"))
	news := f.key(accounts.KeySettings{Scopes: accounts.ScopeEvents, Folders: [][]string{{" News "}}})
	all := f.key(accounts.KeySettings{Scopes: accounts.ScopeEvents, AllFeeds: true})
	f.tells(events.Filter{Key: news}, "new:51")
	f.tells(events.Filter{Key: news, Feeds: []string{f.id, private}, Unrestricted: true}, "")
	f.tells(events.Filter{Key: all}, "new:2 new:51")
	f.tells(events.Filter{Key: all, Feeds: []string{private}}, "")
	f.tells(events.Filter{Key: f.key(accounts.KeySettings{Scopes: accounts.ScopeEvents | accounts.ScopeRead})}, "")

	facts := f.dataOf(f.events(events.Filter{Key: news}, 10)[0]).Feed
	want(f, "what the event's id opens", f.opens(facts.ID), filed)
	want(f, "the URL and folders", fmt.Sprint(facts.URL, facts.Folders), "https://other.example/[[News Local]]")
	for pass, err := range f.Access.Passes(ctx, news) {
		f.must(err)
		want(f, "the key's one pass", pass.Address, facts.ID)
	}
	f.must(f.change(filed, func(feed *feeds.Feed) { feed.Settings.Folders = nil }))
	want(f, "once it has left the folder", f.opens(facts.ID), "")
}

func (f *fixture) setPrivate(private bool) {
	f.t.Helper()
	f.must(f.change(f.id, func(feed *feeds.Feed) { feed.Settings.Private = private }))
}

func statedPrivacy(f *fixture) {
	ctx := f.t.Context()
	f.poll(atom("1"))
	const mergedURL = "https://old.example/feed"
	_, err := f.Merge(ctx, f.another(mergedURL, atom("1")), f.id)
	f.must(err)
	key := f.key(accounts.KeySettings{Scopes: followScope | accounts.ScopeRead})
	address := f.follow(key, "a", f.feed().URL).Address
	alias := f.follow(key, "b", mergedURL).Address

	f.setPrivate(true)
	f.push(atom("2"))
	f.must(f.UpdateMerged(ctx, f.id))
	want(f, "the key's addresses", f.opens(address)+f.opens(alias), "")
	want(f, "the operator's", f.opens(f.id), f.id)
	f.tells(events.Filter{Key: key}, "")
	for _, url := range []string{f.feed().URL, mergedURL} {
		_, err = f.Access.Read(ctx, key, f.address(url))
		f.refuses(url, err, access.ErrPrivate)
	}
	f.setPrivate(false)
	want(f, "once it is public again", f.opens(address) != "" && f.opens(alias) != "", true)

	_, _, err = f.Feeds.Enrol(ctx, catalog.Enrolment{Address: f.address(f.feed().URL), Kept: true, Settings: feeds.Settings{Private: true}})
	f.must(err)
	want(f, "once the operator adds it as private", f.opens(address), "")
}

func gainedCredentials(f *fixture) {
	f.poll(atom("1"))
	url := f.feed().URL
	key := f.key(accounts.KeySettings{Scopes: followScope})
	address := f.follow(key, "a", url).Address
	setPassword := func(password string) {
		f.must(f.change(f.id, func(feed *feeds.Feed) { feed.Settings.Request.Password = password }))
	}
	setPassword("secret")
	public, err := f.Feeds.Find(f.t.Context(), f.address(url))
	f.must(err)
	want(f, "the copy is another feed, and public", public.ID != f.id && !public.Private(), true)
	want(f, "what the key's address opens", f.opens(address), public.ID)
	f.pass(time.Minute)
	f.fetchFirst(atom("1"))
	f.push(atom("66"))
	f.pushTo(public.ID, atom("2"))
	f.tells(events.Filter{Key: key}, "ready new:2")
	want(f, "the events' address", f.dataOf(f.events(events.Filter{Key: key}, 10)[1]).Feed.ID, address)

	member := f.follow(key, "member", strings.Replace(url, "//", "//:secret@", 1))
	want(f, "with the credentials", f.opens(member.Address), f.id)
	setPassword("another")
	want(f, "once they have changed", f.opens(member.Address), "")
	want(f, "it is still followed", f.feed().Sharing.Followed, false)
	f.setPrivate(false)
	want(f, "private, with credentials", f.feed().Settings.Private, true)
	setPassword("")
	want(f, "private, once they are removed", new(f.feed()).Private(), true)
	f.must(f.Remove(f.t.Context(), public.ID))
	f.setPrivate(false)
	want(f, "private, once turned off", new(f.feed()).Private(), false)
}

func indexedEvents(f *fixture) {
	ctx := f.t.Context()
	f.poll(atom("1"))
	key := f.key(accounts.KeySettings{Scopes: followScope})
	id := f.opens(f.follow(key, "a", followURL).Address)
	f.fetchFirst(atom("1"))
	wanted := []string{"ready"}
	for n := 2; n < 170; n += 2 {
		f.push(atom(fmt.Sprint(n)))
		f.push(atom(fmt.Sprint(n + 1)))
		if n%20 == 0 {
			f.pushTo(id, atom(span(n+1, n)))
			wanted = append(wanted, fmt.Sprint("new:", n), fmt.Sprint("new:", n+1))
			f.must(f.Events.Index(ctx, time.Minute))
		}
	}
	rows := stored(f.t, f.engine, engine.Grants, engine.Range{Prefix: "events/"})
	want(f, "there are several rows", len(rows) > 1, true)
	for _, size := range []int{1, 3, 100} {
		want(f, fmt.Sprint("in pages of ", size), told(f.events(events.Filter{Key: key}, size)), strings.Join(wanted, " "))
	}
	f.must(f.SweepKeys(ctx))
	f.damage(engine.Grants, rows[0].Key)
	f.tells(events.Filter{Key: key}, strings.Join(wanted, " "))

	first := f.events(events.Filter{Key: key}, 100)[0].ID
	f.pass(2 * time.Hour)
	_, err := f.Maintain(ctx, time.Hour)
	f.must(errors.Join(err, f.SweepKeys(ctx)))
	want(f, "rows left", len(stored(f.t, f.engine, engine.Grants, engine.Range{Prefix: "events/"})), 0)
	_, err = f.Events.Events(ctx, events.Query{After: first, Limit: 1, Filter: events.Filter{Key: key}})
	f.refuses("an old cursor", err, changelog.ErrCursorExpired)
}

func keyStream(f *fixture) {
	ctx := f.t.Context()
	f.poll(atom("1"))
	other := f.another(followURL, atom("50"))
	key := f.key(accounts.KeySettings{Scopes: followScope})
	f.follow(key, "a", f.feed().URL)
	end, err := f.Events.LogEnd(ctx)
	f.must(err)
	follower := f.Events.Follow(events.Query{After: end, Limit: 10, Filter: events.Filter{Key: key}})
	defer follower.Close()
	_, err = follower.Next(ctx, 0)
	f.must(err)
	f.pushTo(other, atom("51"))
	f.push(atom("2"))
	page, err := follower.Next(ctx, time.Minute)
	f.must(err)
	want(f, "the stream", told(page.Events), "new:2")
	want(f, "it is as a page has it", string(page.Events[0].JSON), string(f.events(events.Filter{Key: key}, 10)[1].JSON))

	ended := make(chan error)
	go func() {
		_, err := follower.Next(ctx, time.Minute)
		ended <- err
	}()
	f.must(f.Access.Revoke(ctx, key))
	f.refuses("the stream of a revoked key", <-ended, access.ErrRevoked)
}

func inheritedAccess(f *fixture) {
	ctx := f.t.Context()
	f.poll(atom("1"))
	private := f.another("https://me:secret@paid.example/", atom("70"))
	f.must(f.change(private, func(feed *feeds.Feed) { feed.Settings.Folders = [][]string{{"Paid"}} }))

	// These are the records as format version 2 has them.
	type oldKey struct {
		ID     string `cbor:"id"`
		Name   string `cbor:"name"`
		Scopes int    `cbor:"scopes"`
	}
	type oldFilter struct {
		Folders [][]string `cbor:"folders,omitempty"`
	}
	type oldHook struct {
		ID       string               `cbor:"id"`
		Settings map[string]oldFilter `cbor:"settings"`
	}
	key := feeds.Digest("secret")
	write, err := db.Table[oldKey](engine.Keys).Prepare(key, oldKey{key, "script", 2}, time.Time{})
	f.must(err)
	mustPut(f.t, f.engine, engine.Keys, write.Record)
	for id, filter := range map[string]oldFilter{"all": {}, "paid": {[][]string{{"Paid"}}}, "none": {[][]string{{"Other"}}}} {
		write, err := db.Table[oldHook](engine.Webhooks).Prepare(id, oldHook{id, map[string]oldFilter{"filter": filter}}, time.Time{})
		f.must(err)
		mustPut(f.t, f.engine, engine.Webhooks, write.Record)
	}
	fresh, err := f.Push.CreateWebhook(ctx, push.WebhookSettings{})
	f.must(err)
	f.push(atom("2"))
	f.pushTo(private, atom("71"))

	check := func() {
		f.t.Helper()
		for id, events := range map[string]string{"all": "new:2 new:71", "paid": "new:71", "none": "", fresh.ID: "new:2"} {
			hook, err := f.Push.Webhook(ctx, id)
			f.must(err)
			f.tells(hook.Settings.Filter, events)
		}
		f.tells(events.Filter{Key: key}, "new:2")
	}
	check()
	f.must(f.Migrate(ctx))
	f.pushTo(f.another("https://you:secret@later.example/", atom("80")), atom("81"))
	f.must(f.Migrate(ctx))
	check()
	hook, err := f.Push.Webhook(ctx, "all")
	f.must(err)
	want(f, "the webhook names its private feed", hook.Settings.Filter.Inherited && slices.Equal(hook.Settings.Filter.Feeds, []string{private}), true)
	inherited, err := f.Accounts.Key(ctx, key)
	f.must(err)
	want(f, "the key", fmt.Sprint(inherited.Name, " ", inherited.AllFeeds, inherited.Inherited), "script true true")
}
