package views_test

import (
	"strings"
	"testing"
	"time"

	"feedweir/store/feeds"
	"feedweir/store/history"
	"feedweir/store/views"
)

func (r *rig) historyVersion(id string) feeds.Version {
	return new(r.feed(id).Edition).HistoryVersion()
}

func TestAViewsHistoryGetsANewVersionWithEntriesThatItNeverServed(t *testing.T) {
	for name, c := range map[string]struct {
		change  func(r *rig, source string)
		history string
	}{
		"a purge":      {func(r *rig, a string) { r.must(r.PurgeEntry(r.ctx, a, "urn:a2")) }, "a6 a5 a4 a1"},
		"a withdrawal": {func(r *rig, a string) { r.poll(a, atom("a6 a4 ad3")) }, "a6 a4 a2 a1"},
		"an edit":      {func(r *rig, a string) { r.poll(a, atom("a6 a5-ad a4 ad3")) }, "a6 a4 a2 a1"},
		"a mirror": {func(r *rig, a string) {
			r.change(a, func(feed *feeds.Feed) { feed.Settings.Retention = new(time.Duration(0)) })
		}, "a6 a5 a4"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			a := r.enrol("a", atom("a2 a1"), "News")
			r.publish(a, atom("a6 a5 a4 ad3"))
			filtered := r.create(views.View{Feeds: []string{a}, Query: "-ad*", Limit: 1})
			merged := r.create(views.View{Folders: [][]string{{"News"}}, Query: "-ad*", Limit: 1})
			before := map[string]feeds.Version{filtered: r.version(filtered), merged: r.version(merged)}
			c.change(r, a)
			r.pass()
			for view, version := range before {
				want(r, "the history", r.history(view), c.history)
				want(r, "the history has a new version", r.historyVersion(view) > version, true)
				want(r, "the window's version", r.version(view), version)
			}
		})
	}
}

func TestEntriesThatAreFilteredOutOrScrollOutLeaveTheHistorysVersion(t *testing.T) {
	r := newRig(t)
	a := r.enrol("a", atom("ad3 ad2 a1"))
	view := r.create(views.View{Feeds: []string{a}, Query: "-ad*"})
	before := r.historyVersion(view)
	r.publish(a, atom("ad3 a1"))
	r.publish(a, atom("ad4 ad3"))
	want(r, "the history's version", r.historyVersion(view), before)
}

func TestASourcesCharsetMendsWhatAMergedWindowHoldsOfItsHistory(t *testing.T) {
	r := newRig(t)
	latin := func(names string) string { return strings.ReplaceAll(atom(names), "-x", "-caf\xe9") }
	a := r.enrol("a", latin("a1-x"), "News")
	view := r.create(views.View{Folders: [][]string{{"News"}}})
	r.publish(a, latin("a2-x"))
	for _, c := range []struct{ charset, titles string }{
		{"windows-1252", "a2-café a1-café"}, {"windows-1251", "a2-cafй a1-cafй"}, {"", "a2-caf\uFFFD a1-caf\uFFFD"},
	} {
		r.change(a, func(feed *feeds.Feed) { feed.Settings.Charset = c.charset })
		r.pass()
		r.publish(a, latin("a2-x"))
		r.shows(view, c.titles)
		want(r, "the history", r.history(view), c.titles)
	}
	r.logs(view, "new:a2-caf\uFFFD")
}

func TestTheNextCopyTakesThePlaceOfOneThatIsPurged(t *testing.T) {
	r := newRig(t)
	a, b := r.enrol("a", atom("a1")), r.enrol("b", atom("b1"))
	view := r.create(views.View{Feeds: []string{a, b}, Dedupe: true})
	r.must(r.PurgeEntry(r.ctx, a, "urn:a1"))
	r.pass()
	r.shows(view, "b1")
	want(r, "the history", r.history(view), "b1")
}

func TestAPushedEditOfAnEntryThatHasLeftReachesEveryHistory(t *testing.T) {
	r := newRig(t)
	a := r.enrol("a", atom("a2 a1"), "News")
	filtered, merged := r.create(views.View{Feeds: []string{a}}), r.create(views.View{Folders: [][]string{{"News"}}})
	r.publish(a, atom("a4 a3"))
	before := map[string]feeds.Version{a: r.historyVersion(a), filtered: r.historyVersion(filtered), merged: r.historyVersion(merged)}
	_, err := r.AcceptPush(r.ctx, a, history.Arrival{Content: history.Bytes(atom("a1-edited"))}, time.Minute)
	r.must(err)
	r.pass()
	for id, version := range before {
		want(r, "the history", r.history(id), "a4 a3 a2 a1-edited")
		want(r, "the history has a new version", r.historyVersion(id) > version, true)
	}
	r.shows(merged, "a4 a3 a2 a1-edited")
}

func TestAViewGivesNoCatchUpFromAMirror(t *testing.T) {
	r := newRig(t)
	a := r.enrol("a", atom("a1"))
	view := r.create(views.View{Feeds: []string{a}})
	away := r.version(view)
	r.publish(a, atom("a2"))
	r.publish(a, atom("a3"))
	for retention, titles := range map[time.Duration]string{0: "a3", feeds.Forever: "a3 a2"} {
		r.change(a, func(feed *feeds.Feed) { feed.Settings.Retention = &retention })
		r.pass()
		r.catchesUp(view, away, titles)
	}
}
