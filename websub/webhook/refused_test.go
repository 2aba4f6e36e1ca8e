package webhook

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"feedweir/store/push"
)

// A fussy is a receiver that refuses any message with certain entries.
type fussy struct {
	status  int
	dislike []int
	taken   []int
	ids     []string
}

func (f *fussy) receive(w http.ResponseWriter, r sent) {
	entries := entriesOf(r)
	if slices.ContainsFunc(entries, func(n int) bool { return slices.Contains(f.dislike, n) }) {
		http.Error(w, `{"message": "blocked link"}`, f.status)
		return
	}
	f.taken = append(f.taken, entries...)
	f.ids = append(f.ids, r.header.Get("Webhook-Id"))
}

func (w *world) setAside() []push.RefusedEvent {
	list, err := w.store.Push.RefusedEvents(w.ctx, w.hook)
	w.must(err)
	if count := w.stored().SetAside; count != len(list) {
		w.t.Fatalf("%d are counted and %d listed", count, len(list))
	}
	return list
}

func (w *world) resend(event push.RefusedEvent) {
	_, err := w.store.Push.ResendEvent(w.ctx, w.hook, event.ID)
	w.must(err)
}

func TestARefusedEventIsSetAsideAndCanBeSentAgain(t *testing.T) {
	t.Parallel()
	for format, status := range map[push.WebhookFormat]int{push.FormatJSON: 500, push.FormatSlack: 403, push.FormatDiscord: 400, push.FormatNtfy: 413} {
		t.Run(string(format), func(t *testing.T) {
			t.Parallel()
			h := newWorld(t, format)
			f := fussy{status: status, dislike: []int{3}}
			h.receiver = f.receive
			h.post(7)
			h.pass(10 * time.Minute)
			list := h.setAside()
			if fmt.Sprint(f.taken) != "[2 4 5 6 7 8]" || len(list) != 1 || list[0].Title != "Note 3." || !strings.Contains(list[0].Attempt.Problem, "“blocked link”") {
				t.Fatalf("it took %v; set aside: %+v", f.taken, list)
			}

			h.resend(list[0])
			h.pass(time.Minute)
			if hook := h.stored(); len(h.setAside()) != 1 || hook.Owed() || hook.Failures > 0 {
				t.Fatalf("refused again: %+v", hook)
			}

			f.dislike = nil
			h.post(1)
			h.resend(list[0])
			h.resend(list[0])
			h.pass(time.Minute)
			h.post(1)
			h.pass(time.Minute)
			if fmt.Sprint(f.taken[6:]) != "[9 3 10]" || !slices.IsSorted(f.ids) || len(h.setAside()) != 0 || h.stored().EverSetAside != 1 {
				t.Errorf("it took %v as %v; %+v", f.taken, f.ids, h.stored())
			}
			if body := h.sent[len(h.sent)-2].body; format == push.FormatJSON &&
				!strings.Contains(body, fmt.Sprintf(`"id":%q,"original_id":%q`, f.ids[7], list[0].ID)) {
				t.Errorf("it came again as %s", body)
			}
		})
	}
}

func TestRefusalsInARowKeepTheOrder(t *testing.T) {
	t.Parallel()
	h := newWorld(t, push.FormatJSON)
	f := fussy{status: 400, dislike: []int{2, 3, 4}}
	h.receiver = f.receive
	h.post(3)
	h.pass(day)
	f.dislike = nil
	h.pass(2 * time.Hour)
	if fmt.Sprint(f.taken) != "[2 3 4]" || len(h.setAside()) > 0 {
		t.Errorf("it took %v; set aside: %+v", f.taken, h.setAside())
	}
}

func TestALoneRefusedEventDisablesNothing(t *testing.T) {
	t.Parallel()
	h := newWorld(t, push.FormatJSON)
	f := fussy{status: 422, dislike: []int{2}}
	h.receiver = f.receive
	h.post(1)
	h.pass(6 * day)
	if hook := h.stored(); hook.Disabled != "" || hook.SetAside > 0 {
		t.Fatalf("%+v", hook)
	}
	h.post(1)
	h.pass(30 * time.Second)
	if fmt.Sprint(f.taken) != "[3]" || len(h.setAside()) != 1 {
		t.Fatalf("it took %v; set aside: %+v", f.taken, h.setAside())
	}

	// What the webhook may no longer have is not sent again.
	f.dislike = nil
	h.change(func(hook *push.Webhook) { hook.Settings.Filter.Feeds = []string{"another"} })
	h.resend(h.setAside()[0])
	h.pass(time.Minute)
	if list := h.setAside(); len(f.taken) != 1 || !strings.Contains(list[0].Attempt.Problem, "cannot be sent again") {
		t.Fatalf("it took %v; set aside: %+v", f.taken, list)
	}
	_, err := h.store.Push.DismissEvent(h.ctx, h.hook, h.setAside()[0].ID)
	if err != nil || len(h.setAside()) > 0 {
		t.Errorf("dismissed: %v, %+v", err, h.setAside())
	}
}

func TestAnEventThatIsTooLargeIsShortened(t *testing.T) {
	t.Parallel()
	h := newWorld(t, push.FormatJSON)
	h.receiver = func(w http.ResponseWriter, r sent) {
		if len(r.body) > 100_000 {
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		}
	}
	h.postContent(strings.Repeat("Long. ", 25_000))
	h.post(1)
	h.pass(0)
	if len(h.sent) != 3 || h.sent[0].header.Get("Webhook-Id") != h.sent[1].header.Get("Webhook-Id") {
		t.Fatalf("%d requests", len(h.sent))
	}
	var event struct {
		Data struct {
			Shortened bool
			Entry     struct{ ID, URL, Title string }
		}
	}
	h.must(json.Unmarshal([]byte(h.sent[1].body), &event))
	if fmt.Sprint(event.Data) != "{true {urn:entry:2 https://blog.example/2 Note 2.}}" || strings.Contains(h.sent[2].body, "shortened") {
		t.Errorf("it got %s, then %s", h.sent[1].body, h.sent[2].body)
	}
	if hook := h.stored(); !hook.Attempts[1].Shortened || hook.Failures > 0 {
		t.Errorf("%+v", hook)
	}
}

// A receiver that keeps only the highest id misses nothing, whatever it refuses and whenever that is sent again.
func TestIDsOnlyRise(t *testing.T) {
	t.Parallel()
	h := newWorld(t, push.FormatJSON)
	f := fussy{status: 400}
	h.receiver = f.receive
	rapid.Check(t, func(t *rapid.T) {
		if rapid.Bool().Draw(t, "refuse") {
			f.dislike = []int{h.entries + 1}
			h.post(1)
		}
		h.post(1)
		h.pass(rapid.SampledFrom([]time.Duration{0, time.Minute}).Draw(t, "wait"))
		if rapid.Bool().Draw(t, "mend") {
			f.dislike = nil
		}
		for _, event := range h.setAside() {
			h.resend(event)
		}
	})
	f.dislike = nil
	h.pass(time.Hour)
	for _, event := range h.setAside() {
		h.resend(event)
	}
	h.pass(time.Hour)
	distinct := slices.Compact(slices.Sorted(slices.Values(f.taken)))
	if len(f.taken) != h.entries-1 || len(distinct) != len(f.taken) || !slices.IsSorted(f.ids) || len(slices.Compact(f.ids)) != len(f.taken) {
		t.Errorf("of %d entries it took %v as %v", h.entries-1, f.taken, f.ids)
	}
}
