package soak

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"feedweir/cmd/feedbench/internal/synth"
	"feedweir/cmd/feedbench/internal/world"
)

// twoFeeds has had entry 3 of the polled feed 0 acknowledged before entry 3 of the
// pushed feed 1 was posted. Entries 4 and 5 of feed 0 came next, and were found together.
func twoFeeds() *record {
	r := newRecord([]synth.Feed{library.Feed(0, 2, 100), library.Feed(1, 2, 100)})
	r.inspect(0, r.feeds[0].Document(r.posted(0)))
	r.pushed(0, 1, r.posted(1))
	r.posted(0)
	r.inspect(0, r.feeds[0].Document(r.posted(0)))
	return r
}

// logOf makes events of words such as "0/3", which is feed 0's entry 3.
func logOf(t *testing.T, words string) (log []world.Event) {
	for i, word := range strings.Fields(words) {
		var ref synth.Ref
		if _, err := fmt.Sscanf(word, "%d/%d", &ref.Feed, &ref.Entry); err != nil {
			t.Fatal(err)
		}
		event := world.Event{ID: fmt.Sprint(i), Type: "entry.new"}
		event.Data.Feed.ID, event.Data.Entry.ID, event.Data.Entry.URL = fmt.Sprint(ref.Feed), word, ref.Link()
		log = append(log, event)
	}
	return log
}

func wantFault(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestRecordNoticesFaultsInTheLog(t *testing.T) {
	for words, want := range map[string]string{
		"0/3 1/3 0/4 0/5":     "",
		"0/3 0/4 0/5":         "the log lacks acknowledged entries of feed 1: [3]",
		"0/3 1/3 0/4 0/5 0/5": "the log repeats",
		"1/3 0/3 0/4 0/5":     "has entry {0 3} after {1 3}",
		"0/3 1/3 0/5 0/4":     "after that feed's entry 5",
		"0/2 0/3 1/3 0/4 0/5": "of a first document was announced",
	} {
		r, log := twoFeeds(), logOf(t, words)
		for _, event := range log {
			r.announced(event)
		}
		wantFault(t, errors.Join(r.verdict(), r.misordered(log), r.unannounced(log)), want)
	}
}

func TestEventReadersMustAgree(t *testing.T) {
	log := logOf(t, "0/3 1/3 0/4 0/5")
	for want, story := range map[string]func(*eventReaders){
		"":                             func(e *eventReaders) { e.received("webhook 3", log[3], nil) },
		"the stream: event 1 is":       func(e *eventReaders) { e.stream = []world.Event{log[0], log[0], log[1], log[2]} },
		"the webhook: event 2 is":      func(e *eventReaders) { e.webhook[2], e.webhook[3] = log[3], log[2] },
		"the stream has 3 events of 4": func(e *eventReaders) { e.stream = log[:3] },
		"and again as another":         func(e *eventReaders) { e.received("another", log[3], nil) },
	} {
		e := &eventReaders{soak: &soak{record: twoFeeds()}, cursor: log, stream: log, webhookIDs: map[string]string{}}
		for i, event := range log {
			e.received(fmt.Sprint("webhook ", i), event, nil)
		}
		story(e)
		wantFault(t, errors.Join(e.shortfall(e.snapshot(), log), e.record.verdict()), want)
	}
}

// In each story the backup has entry 3 of both feeds, entry 4 of feed 0 is lost, and its entry 5 comes after the restore.
func TestARestoreExcusesOnlyWhatItLost(t *testing.T) {
	events := logOf(t, "0/3 1/3 0/4 0/5")
	log := []world.Event{events[0], events[1], events[3]}
	reused := events[3]
	reused.ID = events[2].ID
	for want, c := range map[string]struct{ got, log []world.Event }{
		"":                             {events, log},
		"the cursor has 2 events of 3": {events[:3], log},
		"the log has":                  {events[:3], []world.Event{events[0], events[1], reused}},
		"the log lacks acknowledged entries of feed 0: [5]": {events[:3], log[:2]},
		"the log lacks acknowledged entries of feed 1: [3]": {[]world.Event{events[0], events[3]}, []world.Event{events[0], events[3]}},
	} {
		r := newRecord([]synth.Feed{library.Feed(0, 2, 100), library.Feed(1, 2, 100)})
		r.pushed(0, 0, r.posted(0))
		r.pushed(0, 1, r.posted(1))
		backup := r.now()
		r.pushed(0, 0, r.posted(0))
		r.restored(backup)
		r.pushed(0, 0, r.posted(0))
		e := &eventReaders{soak: &soak{record: r}}
		wantFault(t, errors.Join(e.shortfall(map[string][]world.Event{"the cursor": c.got}, c.log), r.verdict()), want)
	}
}
