package enginetest

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"feedweir/store/accounts"
	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/internal/engine"
	"feedweir/store/push"
)

func webSubCases() []testCase {
	return []testCase{
		storeCase("a fan-out reaches the last subscriber of a busy feed", busyFanOut),
		storeCase("racing nodes lose no change and share no delivery", racingNodes),
		storeCase("a lapsed delivery is taken over and fenced", lapsedDelivery),
		storeCase("verifications apply in the order of their requests", verificationOrder),
		storeCase("a subscription keeps its feed in step and shows no secret", subscriptionInStep),
		storeCase("maintenance clears up while WebSub is off", sweepWhileOff),
		storeCase("damaged WebSub records hold nothing up", damagedWebSub),
		storeCase("a subscriber moves with its key's address", subscriberMoves),
		storeCase("a refused event is listed until it is taken", refusedEvents),
	}
}

func roomy() push.HubLimits {
	return push.HubLimits{Subscribers: 1000, SubscribersPerFeed: 1000, Pending: 1000, PendingPerFeed: 1000}
}

func noOffer(*feeds.Feed) push.Offer { return push.Offer{} }

func (f *fixture) request(intent push.Intent) *push.Verification {
	f.t.Helper()
	f.must(f.Push.RequestVerification(f.t.Context(), f.id, intent.Callback, intent, roomy()))
	claimed, err := f.Push.ClaimVerifications(f.t.Context(), 1)
	f.must(err)
	return &claimed[0]
}

func (f *fixture) confirm(v *push.Verification) {
	f.t.Helper()
	denial, err := f.Push.FinishVerification(f.t.Context(), v, true, roomy())
	f.must(err)
	want(f, "the denial", denial, "")
}

func (f *fixture) subscribe(readers int) {
	f.t.Helper()
	for i := range readers {
		f.confirm(f.request(push.Intent{Callback: fmt.Sprint("https://reader.example/", i), Lease: 24 * time.Hour}))
	}
}

// owed empties the outbox, and claims all deliveries that are due.
func (f *fixture) owed() (all []push.Delivery, err error) {
	for more := 1; more > 0 && err == nil; {
		more, err = f.Push.PassOnChanges(f.t.Context(), noOffer)
	}
	for more := true; more && err == nil; {
		var batch []push.Delivery
		batch, err = f.Push.ClaimDeliveries(f.t.Context(), 1000)
		all = append(all, batch...)
		more = len(batch) > 0
	}
	return all, err
}

func (f *fixture) owes(n int) []push.Delivery {
	f.t.Helper()
	deliveries, err := f.owed()
	f.must(err)
	if len(deliveries) != n {
		f.t.Fatalf("got %d deliveries, want %d", len(deliveries), n)
	}
	return deliveries
}

func busyFanOut(f *fixture) {
	const readers = engine.MaxWrites/2 + 10
	f.poll(atom("1"))
	f.subscribe(readers)
	reached := 0
	for n := 2; n < 14; n++ {
		f.push(atom(fmt.Sprint(n)))
		f.pass(time.Millisecond)
		_, err := f.Push.PassOnChanges(f.t.Context(), noOffer) // one step for each change
		f.must(err)
		claimed, err := f.Push.ClaimDeliveries(f.t.Context(), readers)
		f.must(err)
		reached += len(claimed)
		f.pass(time.Millisecond)
	}
	want(f, "subscribers reached", reached, readers)
}

func racingNodes(f *fixture) {
	const readers = 60
	f.poll(atom("1"))
	f.subscribe(readers)
	var delivered, underWay sync.Map // by callback
	round := func() error {
		deliveries, err := f.owed()
		feed, feedErr := f.Feeds.Get(f.t.Context(), f.id)
		var results []push.DeliveryResult
		for _, d := range deliveries {
			if _, twice := underWay.LoadOrStore(d.Callback, true); twice {
				f.t.Error("two nodes hold one delivery")
			}
			delivered.Store(d.Callback, feed.Edition.Version)
			results = append(results, push.DeliveryResult{Ticket: d.Ticket, Delivered: feed.Edition.Version})
		}
		for _, d := range deliveries {
			underWay.Delete(d.Callback)
		}
		return errors.Join(err, feedErr, f.Push.FinishDeliveries(f.t.Context(), results))
	}
	var done atomic.Bool
	var nodes sync.WaitGroup
	for range 3 {
		nodes.Go(func() {
			for !done.Load() {
				if err := round(); err != nil {
					f.t.Error(err)
					return
				}
			}
		})
	}
	for n := 2; n < 20; n++ {
		f.push(atom(fmt.Sprint(n)))
	}
	done.Store(true)
	nodes.Wait()
	f.must(round())
	f.owes(0)
	current := 0
	for _, version := range delivered.Range {
		if version == f.version() {
			current++
		}
	}
	want(f, "subscribers with the last version", current, readers)
}

func lapsedDelivery(f *fixture) {
	f.poll(atom("1"))
	f.subscribe(1)
	f.owes(0)
	f.push(atom("2"))
	slow := f.owes(1)[0]
	f.pass(db.Lease - time.Second)
	f.must(f.Push.ExtendDeliveries(f.t.Context(), []push.Delivery{slow}))
	f.pass(db.Lease - time.Second)
	f.owes(0)
	f.pass(time.Second)
	second := f.owes(1)[0]
	sent := f.version()

	f.push(atom("3")) // while it is under way
	f.owes(0)
	f.must(f.Push.FinishDeliveries(f.t.Context(), []push.DeliveryResult{{Ticket: slow.Ticket, Ended: true}, {Ticket: slow.Ticket, Problem: "late"}}))
	f.must(f.Push.FinishDeliveries(f.t.Context(), []push.DeliveryResult{{Ticket: second.Ticket, Delivered: sent}}))
	third := f.owes(1)[0]
	want(f, "what the subscriber has", third.Delivered, sent)
	want(f, "its failures", third.Failures, 0)
}

func verificationOrder(f *fixture) {
	f.poll(atom("1"))
	f.must(f.change(f.id, func(feed *feeds.Feed) { feed.Poll.Idle = true }))
	intent := push.Intent{Callback: "https://reader.example/", Lease: time.Hour}
	stale := f.request(push.Intent{Callback: intent.Callback, Unsubscribe: true})
	f.pass(time.Second)
	older := f.request(intent)
	f.pass(time.Second)
	intent.Secret = "newer"
	newer := f.request(intent)
	f.push(atom("2")) // and its fan-out finds nobody yet
	f.owes(0)

	f.confirm(newer)
	f.confirm(older)
	f.confirm(stale)
	want(f, "the secret", f.owes(1)[0].Secret, "newer")
	feed := f.feed()
	want(f, "subscribers", feed.Push.Subscribers, 1)
	want(f, "idle", feed.Poll.Idle, false)
	want(f, "last read", feed.Audience.LastRead, f.Now())
	want(f, "pending requests", len(stored(f.t, f.engine, engine.Verifications, engine.Range{})), 0)
}

// lease gives the feed a subscription that is active for a day.
func (f *fixture) lease() {
	f.t.Helper()
	f.must(f.Push.ChangeSubscription(f.t.Context(), f.id, func(e push.SubscriptionEdit) error {
		const hub = "https://user:hush@hub.example/"
		e.Offer = push.Offer{Topic: "https://example.com/feed?key=hush", Hubs: []string{hub}}
		e.Hub = hub
		e.Callbacks = []push.Callback{{Token: "token", Secret: "hush", Hub: hub, Phase: push.PhaseActive, Until: e.Now.Add(24 * time.Hour)}}
		e.Attempt.At = e.Now.Add(12 * time.Hour)
		e.Problem = "The renewal failed."
		return nil
	}))
	f.push(atom("2"))
}

func subscriptionInStep(f *fixture) {
	f.poll(atom("1"))
	f.lease()
	until := f.Now().Add(24 * time.Hour)
	want(f, "the feed", f.feed().Push, feeds.PushState{Until: until, Proven: true})
	var troubled []push.Subscription
	for sub, err := range f.Push.TroubledSubscriptions(f.t.Context()) {
		f.must(err)
		troubled = append(troubled, sub)
	}
	want(f, "in trouble", fmt.Sprint(troubled), fmt.Sprint([]push.Subscription{{
		FeedID: f.id, State: push.SubscriptionActive, Hub: "https://hub.example/", Topic: "https://example.com/feed?…",
		Until: until, Problem: "The renewal failed.", NextAttempt: f.Now().Add(12 * time.Hour),
	}}))

	f.must(f.Push.ChangeSubscription(f.t.Context(), f.id, func(e push.SubscriptionEdit) error {
		e.Callbacks = nil
		return nil
	}))
	want(f, "the feed without a lease", f.feed().Push, feeds.PushState{})
	_, err := f.Push.SubscriptionByToken(f.t.Context(), "token")
	want(f, "the old token is unknown", errors.Is(err, db.ErrNotFound), true)
}

func sweepWhileOff(f *fixture) {
	f.poll(atom("1"))
	f.subscribe(2)
	f.lease()
	f.request(push.Intent{Callback: "https://reader.example/pending"})
	f.owes(2)
	removed := f.enrol("https://other.example/feed").ID
	f.must(f.change(removed, func(feed *feeds.Feed) { feed.Edition.Version = 1 }))
	f.must(f.Remove(f.t.Context(), removed))
	sweepAfter := func(d time.Duration) int {
		f.pass(d)
		sweep, err := f.Maintain(f.t.Context(), time.Hour)
		f.must(err)
		return sweep.Subscriptions
	}
	want(f, "dropped at once", sweepAfter(0), 0)
	want(f, "dropped within the leases", sweepAfter(23*time.Hour), 1)
	want(f, "dropped after them", sweepAfter(2*time.Hour), 3)
	want(f, "the feed", f.feed().Push, feeds.PushState{})
	for _, table := range []engine.Table{engine.Subscriptions, engine.Callbacks, engine.Subscribers, engine.Verifications} {
		want(f, "records left in "+string(table), len(stored(f.t, f.engine, table, engine.Range{})), 0)
	}
	want(f, "counts left", len(stored(f.t, f.engine, engine.Meta, engine.Range{Prefix: "count/"})), 0)
	want(f, "the outbox, for when WebSub is on again", fmt.Sprint(keysOf(stored(f.t, f.engine, engine.Outbox, engine.Range{}))), "["+f.id+"]")
}

func damagedWebSub(f *fixture) {
	f.poll(atom("1"))
	f.subscribe(3)
	f.push(atom("2"))
	for _, table := range []engine.Table{engine.Subscribers, engine.Outbox} {
		key := stored(f.t, f.engine, table, engine.Range{})[0].Key
		mustPut(f.t, f.engine, table, engine.Record{Key: key, Value: []byte("damaged"), Due: f.Now()})
	}
	f.owes(2)
	want(f, "subscribers", f.feed().Push.Subscribers, 2)
}

func subscriberMoves(f *fixture) {
	ctx := f.t.Context()
	f.poll(atom("1"))
	key, _, err := f.Accounts.NewKey(ctx, accounts.KeySettings{Name: "reader", Scopes: accounts.ScopeRead})
	f.must(err)
	pass, err := f.Access.Read(ctx, key.ID, f.address(f.feed().URL))
	f.must(err)
	intent := push.Intent{Callback: "https://reader.example/", Lease: time.Hour}
	f.must(f.Push.RequestVerification(ctx, pass.Address, intent.Callback, intent, roomy()))
	claimed, err := f.Push.ClaimVerifications(ctx, 1)
	f.must(err)
	f.confirm(&claimed[0])

	f.must(f.change(f.id, func(feed *feeds.Feed) { feed.Settings.Request.Cookie = "member=1" }))
	d := f.owes(1)[0]
	want(f, "orphaned", d.Orphaned, true)
	pass, err = f.Access.Resolve(ctx, d.Address)
	f.must(err)
	f.must(f.Push.FinishDeliveries(ctx, []push.DeliveryResult{{Ticket: d.Ticket, Ended: true, MovedTo: pass.Feed.ID}}))
	public, err := f.Feeds.Get(ctx, pass.Feed.ID)
	f.must(err)
	want(f, "the private feed's subscribers", f.feed().Push.Subscribers, 0)
	want(f, "the public feed's subscribers", public.Push.Subscribers, 1)
}

func refusedEvents(f *fixture) {
	ctx := f.t.Context()
	f.poll(atom("1"))
	hook, err := f.Push.CreateWebhook(ctx, push.WebhookSettings{})
	f.must(err)
	f.push(atom("2"))
	end, err := f.Events.LogEnd(ctx)
	f.must(err)
	finish := func(result push.WebhookResult, listed int) {
		f.must(f.Push.PassOnEvents(ctx))
		claimed, err := f.Push.ClaimWebhooks(ctx, 1)
		f.must(err)
		want(f, "claims", len(claimed), 1)
		result.Ticket = claimed[0].Ticket
		result.Delivered = end
		f.must(f.Push.FinishWebhook(ctx, &result))
		list, err := f.Push.RefusedEvents(ctx, hook.ID)
		f.must(err)
		want(f, "listed", len(list), listed)
	}
	finish(push.WebhookResult{Refused: []push.RefusedEvent{{ID: end}}}, 1)
	hook, err = f.Push.ResendEvent(ctx, hook.ID, end)
	f.must(err)
	finish(push.WebhookResult{Resent: &hook.Resends[0]}, 0)
	hook, err = f.Push.Webhook(ctx, hook.ID)
	f.must(err)
	want(f, "set aside", hook.SetAside, 0)
	want(f, "owed", hook.Owed(), false)
}
