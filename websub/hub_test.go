package websub

import (
	"bytes"
	"context"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"feedweir/store/history"
	"feedweir/store/push"
)

func intentForm(id, callback string) url.Values {
	return url.Values{"hub.mode": {modeSubscribe}, "hub.topic": {publicURL + topicPath + id}, "hub.callback": {callback}}
}

func (w *world) askHub(id, callback string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(http.MethodPost, HubPath, strings.NewReader(intentForm(id, callback).Encode()))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return w.serve(r)
}

// reader confirms everything, and answers deliveries with a status.
func reader(status int) func(http.ResponseWriter, sent) {
	return func(w http.ResponseWriter, r sent) {
		if r.method == http.MethodPost {
			w.WriteHeader(status)
		}
		fmt.Fprint(w, r.form.Get("hub.challenge"))
	}
}

func (w *world) addEntry(id string, n int) {
	w.t.Helper()
	_, err := w.store.AcceptPush(w.ctx, id, history.Arrival{Content: history.Bytes(entryFeed(n))}, time.Minute)
	w.must(err)
}

func TestRetriesBackOffUntilTheLeaseEnds(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.peer = reader(http.StatusInternalServerError)
	id := w.addFeed("https://blog.example/feed")
	w.askHub(id, "https://reader.example/?k=secret")
	w.pass(0)
	w.sent = nil
	w.addEntry(id, 2)
	w.pass(6 * time.Hour)
	gaps := w.gaps()
	if gaps[0] > 30*time.Second || !slices.IsSorted(gaps[:12]) || gaps[11] < time.Hour || slices.Max(gaps) > 66*time.Minute {
		t.Errorf("the retries came after %v", gaps)
	}
	for sub, err := range w.store.Push.Subscribers(w.ctx, id) {
		if err != nil || sub.Callback != "https://reader.example" || sub.Failures != len(w.sent) || !strings.Contains(sub.Problem, "500") || sub.NextAttempt.IsZero() {
			t.Errorf("the operator sees %+v, %v", sub, err)
		}
	}

	failures := len(w.sent)
	w.peer = reader(http.StatusOK)
	w.addEntry(id, 3)
	w.pass(30 * time.Second)
	if tally := w.store.Tally.Totals(); tally.Deliveries != 1 || tally.DeliveryFailures != int64(failures) {
		t.Errorf("news should cut the back-off short; got %d deliveries and %d of %d failures", tally.Deliveries, tally.DeliveryFailures, failures)
	}

	w.peer = reader(http.StatusFound)
	w.addEntry(id, 4)
	w.pass(grantedLease + day)
	if feed, _ := w.store.Feeds.Get(w.ctx, id); feed.Push.Subscribers != 0 || w.store.Now().Sub(w.sent[len(w.sent)-1].at) < day {
		t.Error("the subscription outlived its lease")
	}
}

func TestAFullHubSays429OrDenies(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.peer, w.limits = reader(http.StatusOK), push.HubLimits{Subscribers: 3, SubscribersPerFeed: 2, Pending: 4, PendingPerFeed: 3}
	one, other := w.addFeed("https://one.example/feed"), w.addFeed("https://other.example/feed")
	want := func(id, name string, status int) {
		t.Helper()
		if got := w.askHub(id, "https://reader.example/"+name); got.Code != status {
			t.Errorf("%s got %d %s, want %d", name, got.Code, got.Body, status)
		}
		w.clock.Add(1) // so that they are verified in this order
	}
	for _, name := range []string{"a", "b", "c", "c"} {
		want(one, name, http.StatusAccepted)
	}
	want(one, "x", http.StatusTooManyRequests)
	want(other, "d", http.StatusAccepted)
	want(other, "e", http.StatusTooManyRequests)

	w.pass(0)
	denied := slices.DeleteFunc(slices.Clone(w.sent), func(r sent) bool { return r.form.Get("hub.mode") != modeDenied })
	if len(denied) != 1 || denied[0].to != "https://reader.example/c" {
		t.Errorf("got the denials %v, want one for the third subscriber of a feed", denied)
	}
	want(one, "c", http.StatusTooManyRequests)
	want(other, "e", http.StatusTooManyRequests)
	want(one, "a", http.StatusAccepted) // a renewal
}

func TestAMultipartFormIsTaken(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for name, values := range intentForm(w.addFeed("https://blog.example/feed"), "https://reader.example/") {
		w.must(form.WriteField(name, values[0]))
	}
	w.must(form.Close())
	r := httptest.NewRequest(http.MethodPost, HubPath, &body)
	r.Header.Set("Content-Type", form.FormDataContentType())
	if got := w.serve(r); got.Code != http.StatusAccepted {
		t.Errorf("got %d %s", got.Code, got.Body)
	}
}

func TestOneHostOrLargeDocumentsCannotCrowdOutTheRest(t *testing.T) {
	u := newUnderway()
	var leave func()
	for range maxDeliveriesPerHost {
		leave, _ = u.enter("stalled.example")
	}
	if _, ok := u.enter("stalled.example"); ok {
		t.Error("a host got more than its share")
	}
	if _, ok := u.enter("other.example"); !ok {
		t.Error("another host was held up")
	}
	leave()
	if _, ok := u.enter("stalled.example"); !ok {
		t.Error("a place was not given back")
	}

	huge := make([]byte, maxHeldBytes/2+2)
	release, ok := u.hold(huge)
	releaseAgain, shared := u.hold(huge)
	_, another := u.hold(huge[1:])
	releaseSmall, small := u.hold([]byte("small"))
	if !ok || !shared || another || !small {
		t.Fatalf("held a huge body: %t, the same again: %t, another: %t, a small one: %t", ok, shared, another, small)
	}
	release()
	releaseAgain()
	releaseSmall()
	if u.held != 0 || len(u.holders) != 0 {
		t.Errorf("%d bytes are still held", u.held)
	}
}

func TestRunLeavesNoGoroutine(t *testing.T) {
	w := newWorld(t)
	asked := make(chan struct{})
	w.peer = func(http.ResponseWriter, sent) { close(asked) }
	w.addFeed("https://blog.example/feed", hubA)
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		<-asked
		stop()
	}()
	w.Run(ctx)
}

func TestAClockThatWasFastStallsNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.must(w.store.DoubtClock(w.ctx))
	asReader, asHub := reader(http.StatusOK), w.goodHub(10*day)
	w.peer = func(response http.ResponseWriter, r sent) {
		if r.to == hubA {
			asHub(response, r)
		} else {
			asReader(response, r)
		}
	}
	id := w.addFeed("https://blog.example/feed", hubA)
	w.clock.Add((30 * day).Microseconds())
	w.askHub(id, "https://reader.example/")
	w.pass(time.Second)
	w.addEntry(id, 2)
	w.clock.Add(-(30 * day).Microseconds())
	w.sent = nil
	w.must(w.store.Push.BringBack(w.ctx))
	w.pass(time.Minute)
	var reached []string
	for _, r := range w.sent {
		reached = append(reached, r.to)
	}
	slices.Sort(reached)
	if !slices.Equal(reached, []string{hubA, "https://reader.example/"}) {
		t.Errorf("requests went to %v", reached)
	}
	if sub := w.subscription(id); sub.Until.After(w.store.Now().Add(10 * day)) {
		t.Errorf("our lease seems to run until %v", sub.Until)
	}
	for subscriber, err := range w.store.Push.Subscribers(w.ctx, id) {
		if err != nil || subscriber.Until.After(w.store.Now().Add(10*day)) {
			t.Errorf("the reader's lease runs until %v (%v)", subscriber.Until, err)
		}
	}
}

func TestASubscriberThatAskedUnderAFastClockKeepsItsLease(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.must(w.store.DoubtClock(w.ctx))
	w.peer = reader(http.StatusOK)
	id := w.addFeed("https://blog.example/feed")
	w.clock.Add((30 * day).Microseconds())
	w.askHub(id, "https://reader.example/")
	claimed, err := w.store.Push.ClaimVerifications(w.ctx, 1)
	w.must(err)
	w.clock.Add(-(30 * day).Microseconds())
	_, err = w.store.Push.FinishVerification(w.ctx, &claimed[0], true, push.HubLimits{Subscribers: 1, SubscribersPerFeed: 1})
	w.must(err)
	w.must(w.store.Push.BringBack(w.ctx))
	w.pass(9 * day)
	w.addEntry(id, 2)
	w.pass(0)
	if delivered, _ := w.topicsTold(); len(delivered) != 1 {
		t.Errorf("%d deliveries", len(delivered))
	}
}

func TestASubscriberOutlastsAClockThatLeapsPastItsLease(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.must(w.store.DoubtClock(w.ctx))
	w.peer = reader(http.StatusOK)
	id := w.addFeed("https://blog.example/feed")
	w.askHub(id, "https://reader.example/")
	w.pass(0)
	w.clock.Add((30 * day).Microseconds())
	w.pass(5 * time.Second)
	_, _, err := push.Sweep(w.ctx, w.store.Push)
	w.must(err)
	w.clock.Add(-(30 * day).Microseconds())
	w.must(w.store.Push.BringBack(w.ctx))
	w.addEntry(id, 2)
	w.pass(0)
	if delivered, _ := w.topicsTold(); len(delivered) != 1 {
		t.Errorf("%d deliveries", len(delivered))
	}
}
