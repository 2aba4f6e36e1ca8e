package views_test

import (
	"errors"
	"strings"
	"testing"

	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/views"
	"feedweir/store/views/query"
)

func TestAFilteredFeedIsTheFeedWithoutSomeEntries(t *testing.T) {
	for _, format := range []document.Format{document.RSS, document.Atom, document.JSON} {
		r := newRig(t)
		feed := r.enrol("a", write(format, "a4 a3-ad a2 a1"))
		view := r.create(views.View{Feeds: []string{feed}, Query: "-ad"})
		want(r, "the first document", string(r.body(view).Bytes), write(format, "a4 a2 a1"))
		r.publish(feed, write(format, "a6 a5-ad a4 a3-ad a2"))
		want(r, "the next", string(r.body(view).Bytes), write(format, "a6 a4 a2"))
		r.logs(view, "new:a6")
	}
}

func TestAnEntryThatIsFilteredOutChangesNothing(t *testing.T) {
	r := newRig(t)
	feed := r.enrol("a", atom("a3 a2 a1"))
	filtered := r.create(views.View{Feeds: []string{feed}, Query: "-ad"})
	merged := r.create(views.View{Feeds: []string{feed, r.enrol("b", atom("b0"))}, Query: "-ad"})
	before := [...]feeds.Version{r.version(filtered), r.version(merged)}
	// It comes and pushes another out, is edited, and is retracted.
	for _, names := range []string{"a4-ad a3 a2", "a4-ad-2 a3 a2", "a5-ad a3 a2"} {
		r.publish(feed, atom(names))
		want(r, "the versions after "+names, [...]feeds.Version{r.version(filtered), r.version(merged)}, before)
	}
	r.publish(feed, atom("a6 a5-ad a3"))
	r.shows(filtered, "a6 a3")
	want(r, "the history", r.history(filtered), "a6 a3 a2 a1")
	r.logs(filtered, "new:a6")
}

func TestEditsAndRetractionsReachAView(t *testing.T) {
	for _, merges := range []bool{false, true} {
		r := newRig(t)
		v := views.View{Feeds: []string{r.enrol("a", atom("a4 a3 a2-ad a1"))}, Query: "-ad"}
		if merges {
			v.Folders = [][]string{{"Empty"}}
		}
		view := r.create(v)
		first := r.version(view)
		r.publish(v.Feeds[0], atom("a4-fixed a3 a2-ad a1"))
		r.logs(view, "updated:a4-fixed")
		r.publish(v.Feeds[0], atom("a4-fixed a3 a2-free a1"))
		r.logs(view, "new:a2-free")
		r.publish(v.Feeds[0], atom("a4-ad a3 a2-free a1"))
		r.shows(view, "a3 a2-free a1")
		r.publish(v.Feeds[0], atom("a4-ad a3 a1"))
		r.logs(view, "retracted:a2-free")
		r.catchesUp(view, first, "a3 a1")
		want(r, "the history", r.history(view), "a3 a1")
	}
}

func TestTheFeedsOwnMetadataIsPassedOn(t *testing.T) {
	r := newRig(t)
	feed := r.enrol("a", atom("a2 a1-ad"))
	view := r.create(views.View{Name: "Mine", Feeds: []string{feed}, Query: "-ad"})
	r.publish(feed, strings.Replace(atom("a2 a1-ad"), "Feed", "Renamed", 1))
	want(r, "the document", string(r.body(view).Bytes), strings.Replace(atom("a2"), "Feed", "Renamed", 1))
	r.publish(feed, write(document.RSS, "a3 a2 a1-ad"))
	want(r, "in a new format", string(r.body(view).Bytes), write(document.RSS, "a3 a2"))
}

func TestANewQueryFloodsNoReader(t *testing.T) {
	r := newRig(t)
	feed := r.enrol("a", atom("a2-ad a1"))
	view := r.create(views.View{Feeds: []string{feed}, Query: "-ad"})
	away := r.version(view)
	r.publish(feed, atom("a4-ad a3"))
	r.publish(feed, atom("a7-ad a6-rumour a5"))
	r.logs(view, "new:a3 new:a5 new:a6-rumour")

	r.edit(view, func(v *views.View) { v.Query = "-rumour" })
	r.shows(view, "a5")
	r.publish(feed, atom("a8-ad a7-ad-edited a6-rumour a5"))
	r.catchesUp(view, away, "a8-ad a5 a3")
	r.logs(view, "new:a8-ad")

	r.must(r.Views.RefillView(r.ctx, view))
	r.shows(view, "a8-ad a7-ad-edited a5")
	r.logs(view, "")
}

func TestALimitKeepsTheNewestAndLosesNone(t *testing.T) {
	for _, c := range []struct{ first, next, shown, caughtUp string }{
		{"a3 a2 a1", "a6 a5 a4 a3", "a6 a5", "a6 a5 a4"},
		{"a1 a2 a3", "a3 a4 a5 a6", "a5 a6", "a4 a5 a6"},
	} {
		r := newRig(t)
		feed := r.enrol("a", atom(c.first))
		view := r.create(views.View{Feeds: []string{feed}, Limit: 2})
		first := r.version(view)
		r.publish(feed, atom(c.next))
		r.shows(view, c.shown)
		r.catchesUp(view, first, c.caughtUp)
		r.logs(view, "new:a4 new:a5 new:a6")
	}
}

func TestANewViewHasItsFeedsHistory(t *testing.T) {
	r := newRig(t)
	feed := r.enrol("a", atom("a3 a2-ad a1"))
	r.poll(feed, atom("a5 a4"))
	view := r.create(views.View{Feeds: []string{feed}, Query: "-ad"})
	want(r, "the history", r.history(view), "a5 a4 a3 a1")
	r.catchesUp(view, r.version(view), "a5 a4")
}

func TestAViewWaitsForItsFeedAndOutlivesIt(t *testing.T) {
	r := newRig(t)
	feed := r.enrol("a", "")
	view := r.create(views.View{Feeds: []string{feed}})
	r.shows(view, "")
	r.publish(feed, write(document.RSS, "a2 a1"))
	want(r, "the document", string(r.body(view).Bytes), write(document.RSS, "a2 a1"))
	r.logs(view, "")
	r.must(r.Remove(r.ctx, feed))
	r.pass()
	r.shows(view, "")
	r.edit(view, func(v *views.View) { v.Name = "It can still be edited" })
}

func TestABadViewIsRefusedByField(t *testing.T) {
	r := newRig(t)
	feeds := []string{r.enrol("a", atom("a1"))}
	for field, bad := range map[string][]views.View{
		"name":    {{Feeds: feeds, Name: "two\nlines"}, {Feeds: feeds, Name: strings.Repeat("é", 201)}},
		"feeds":   {{}, {Feeds: []string{"unknown"}}, {Feeds: []string{""}}, {Feeds: []string{r.create(views.View{Feeds: feeds})}}, {Feeds: make([]string, 5001)}},
		"folders": {{Folders: [][]string{{}}}, {Folders: [][]string{{"a", ""}}}},
		"limit":   {{Feeds: feeds, Limit: -1}, {Feeds: feeds, Limit: views.MaxLimit + 1}},
	} {
		for _, v := range bad {
			var got *views.Error
			if _, err := r.Views.Create(r.ctx, v); !errors.As(err, &got) || got.Field != field {
				t.Errorf("got %v, want a fault in %s", err, field)
			}
		}
	}
	var got *query.Error
	if _, err := r.Views.Create(r.ctx, views.View{Feeds: feeds, Query: " a ("}); !errors.As(err, &got) || got.Position != 4 {
		t.Errorf("got %v, want a fault at character 4", err)
	}
}
