package soak

import (
	"strings"
	"testing"

	"feedweir/cmd/feedbench/internal/synth"
)

var library = synth.NewLibrary(1)

// Faults that are hard to bring about in a real daemon. The others are caught end to end, in feedbench's own tests.
func TestRecordNoticesFaults(t *testing.T) {
	feed := library.Feed(0, 2, 100)
	for want, story := range map[string]func(*record){
		"is torn": func(r *record) { r.inspect(0, feed.Document(2)[:400]) },
		"reader 0 lacks acknowledged entries of feed 0: [3]": func(r *record) {
			r.read(0, 0, 0, r.inspect(0, feed.Document(2)), "")
			r.pushed(0, 0, 3)
			r.read(0, 0, 0, r.inspect(0, feed.Document(5)), "")
		},
		"subscriber 4 lacks acknowledged entries of feed 0: [3]": func(r *record) {
			r.with(0, func(f *feedRecord) { f.subscriber(4).acknowledged = true })
			r.delivered(4, 0, feed.Document(2))
			r.pushed(0, 0, 3)
		},
		"served without its acknowledged entry 5": func(r *record) {
			r.delivered(4, 0, feed.Document(5))
			r.starting(1)
			r.read(0, 0, r.owed(1, 0), []int{4, 3}, "")
		},
	} {
		r := newRecord([]synth.Feed{feed})
		story(r)
		err := r.verdict()
		if err == nil {
			err = r.shortfall(0)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
