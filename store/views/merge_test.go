package views_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/views"
)

func TestMergingKeepsBytesConvertsTheRestAndNamesSources(t *testing.T) {
	r := newRig(t)
	feedList := []string{r.enrol("a", write(document.RSS, "a5 a1")), r.enrol("b", atom("b3")), r.enrol("c", write(document.JSON, "c4 c2"))}
	view := r.create(views.View{Name: "All", Feeds: feedList})
	r.shows(view, "a5 c4 b3 c2 a1")
	body := r.body(view)
	want(r, "the format", body.Format, document.RSS)
	own := strings.TrimSuffix(string(r.body(feedList[0]).Entry(0).Bytes), "</item>")
	want(r, "the publisher's bytes", strings.HasPrefix(string(body.Entry(0).Bytes), own), true)
	for i, host := range []string{"a", "c", "b"} {
		want(r, "the source is named", body.Entry(i).SourceTitle(), "Feed")
		want(r, "its site is named", strings.Contains(string(body.Entry(i).Bytes), `"https://`+host+`.example/"`), true)
	}
	for _, id := range append(feedList, view) {
		want(r, "an id is given away", strings.Contains(string(body.Bytes), id), false)
	}

	r.change(feedList[1], func(feed *feeds.Feed) { feed.Poll.Failure = &feeds.Failure{Cause: feeds.CauseTimeout} })
	r.publish(feedList[2], write(document.JSON, "c6 c4"))
	r.shows(view, "c6 a5 c4 b3 c2 a1")
}

func TestTwoSourcesWithOneIDStayApartForGood(t *testing.T) {
	r := newRig(t)
	a, b := r.enrol("a", atom("x1-a")), r.enrol("b", atom("x0"))
	view := r.create(views.View{Feeds: []string{a, b}, Limit: 1})
	first := r.itemsIn(r.body(view))[0].ID
	want(r, "the first keeps its id", first, "urn:x1")
	r.publish(a, atom("x2 x1-a"))
	r.publish(b, atom("x1-b x0"))
	r.shows(view, "x1-b")
	second := r.itemsIn(r.body(view))[0].ID
	want(r, "the second has the same", second == first, false)
	r.publish(b, atom("x1-edited x0"))
	r.shows(view, "x1-edited")
	want(r, "its id after an edit", r.itemsIn(r.body(view))[0].ID, second)
}

// linking returns a feed whose entries have the links, newest first. A space in one adds a title.
func linking(source string, links ...string) string {
	var entries string
	for i, link := range links {
		link, title, _ := strings.Cut(link, " ")
		entries += fmt.Sprintf(`<item><guid isPermaLink="false">%s%d</guid><title>Same %s</title><link>%s</link></item>`,
			source, len(links)-i, title, strings.ReplaceAll(link, "&", "&amp;"))
	}
	return `<rss version="2.0"><channel><title>Feed</title>` + entries + `</channel></rss>`
}

func TestWhatCountsAsADuplicate(t *testing.T) {
	const post = "https://example.com/post?id=1"
	r := newRig(t)
	for i, c := range []struct {
		ours, theirs []string
		kept         int
	}{
		{[]string{post}, []string{post + " under another title"}, 1},
		{[]string{post}, []string{"http://WWW.example.com:80/post/?utm_source=a&id=1&fbclid=b&ref=rss#xtor=RSS-1"}, 1},
		{[]string{post + "&utm_medium=b again", post + "&utm_medium=a"}, nil, 1},
		{[]string{post, post}, nil, 1},
		{[]string{post}, []string{"https://example.com/post?id=2"}, 2},
		{[]string{post}, []string{post + "&ref=main"}, 2},
		{[]string{post + "#v1"}, []string{post + "#v2"}, 2},
		{[]string{""}, []string{""}, 2},
		// Two podcasts link every episode to their network's page.
		{[]string{post + " a2", post + " a1"}, []string{post + " b2", post + " b1"}, 4},
	} {
		feeds := []string{r.enrol(fmt.Sprint("a", i), linking("a", c.ours...)), r.enrol(fmt.Sprint("b", i), linking("b", c.theirs...))}
		want(r, fmt.Sprint("entries of ", c.ours, c.theirs), r.body(r.create(views.View{Feeds: feeds, Dedupe: true})).Len(), c.kept)
	}
}

func TestALateCopyDoesNotReturnWithinTheRetention(t *testing.T) {
	const retention = 90 * 24 * time.Hour
	r := newRig(t)
	a, b := r.enrol("a", atom("a2 a1")), r.enrol("b", atom("b0"))
	c := r.enrol("c", atom(""))
	view := r.create(views.View{Feeds: []string{a, b, c}, Dedupe: true, Limit: 1})
	r.publish(a, atom("a3 a2"))
	wait := func(d time.Duration) {
		r.clock.Add(int64(d))
		_, err := r.Maintain(r.ctx, retention)
		r.must(err)
	}
	wait(retention - time.Hour)
	before := r.version(view)
	r.publish(c, atom("c2"))
	want(r, "the version", r.version(view), before)

	wait(2 * time.Hour)
	r.publish(b, atom("b3 b2 b0"))
	r.shows(view, "b2") // a3 is still in the view, and so still remembered
	want(r, "the history", r.history(view), "a3 b2 b0")
}

func TestTurningDeduplicationOnKeepsTheFirstCopy(t *testing.T) {
	r := newRig(t)
	a, b := r.enrol("a", atom("a1")), r.enrol("b", atom("b0"))
	view := r.create(views.View{Feeds: []string{a, b}})
	r.publish(b, atom("b1 b0"))
	r.edit(view, func(v *views.View) { v.Dedupe = true })
	r.shows(view, "a1 b0")
}

func TestAFoldersMembersComeAndGo(t *testing.T) {
	r := newRig(t)
	view := r.create(views.View{Folders: [][]string{{"News"}}})
	a := r.enrol("a", write(document.RSS, "a1"), "News")
	b := r.enrol("b", write(document.RSS, "b2"), "Newsletters")
	r.enrol("c", write(document.RSS, "c3"), "News", "World")
	r.pass()
	r.shows(view, "c3 a1")
	want(r, "the format", r.body(view).Format, document.RSS)

	r.change(b, func(feed *feeds.Feed) { feed.Settings.Folders = [][]string{{"News"}} })
	r.change(a, func(feed *feeds.Feed) { feed.Settings.Folders = nil })
	r.pass()
	r.shows(view, "c3 b2")
	r.logs(view, "")
	r.publish(a, write(document.RSS, "a4 a1"))
	r.publish(b, write(document.RSS, "b5 b2"))
	r.logs(view, "new:b5")
	r.must(r.Remove(r.ctx, b))
	r.pass()
	r.shows(view, "c3")
}

func TestMergingTwoFeedsGivesAViewsReadersNoCopies(t *testing.T) {
	for _, named := range []bool{false, true} {
		r := newRig(t)
		old, moved := r.enrol("old", atom("a2 a1"), "News"), r.enrol("new", atom("a2 a1"))
		v, shown := views.View{Folders: [][]string{{"News"}}}, "a3 a2 a1"
		if named {
			v = views.View{Feeds: []string{old, moved}, Dedupe: true}
		}
		view := r.create(v)
		_, err := r.Merge(r.ctx, old, moved)
		r.must(err)
		r.pass()
		r.poll(moved, atom("a3 a2 a1"))
		r.must(r.UpdateMerged(r.ctx, moved))
		r.pass()
		r.shows(view, shown)
		r.logs(view, "new:a3")
	}
}

func TestAViewOfAPrivateFeedIsPrivateForGood(t *testing.T) {
	r := newRig(t)
	a, b := r.enrol("a", atom("a1")), r.enrol("b", atom("b2"))
	view := r.create(views.View{Feeds: []string{a, b}})
	private := func() bool { return new(r.feed(view)).Private() }
	want(r, "private at first", private(), false)
	r.change(b, func(feed *feeds.Feed) { feed.Settings.Request.Bearer = "secret" })
	r.pass()
	want(r, "private with its source", private(), true)
	r.edit(view, func(v *views.View) { v.Feeds = []string{a} })
	r.must(r.NoteVisits(r.ctx, []catalog.Visit{{FeedID: view}}))
	want(r, "private without it", private(), true)
}

func TestThePreviewSaysWhyAnEntryIsDropped(t *testing.T) {
	r := newRig(t)
	feeds := []string{r.enrol("a", atom("a5-ad a4 a2 a1")), r.enrol("b", atom("b3 b2"))}
	preview, err := r.Views.Preview(r.ctx, views.View{Feeds: feeds, Query: "(a* OR b*) -title:ad", Dedupe: true, Limit: 3}, false)
	r.must(err)
	var got []string
	for _, e := range preview.Entries {
		got = append(got, fmt.Sprint(e.Item.Title[1:2], " ", e.Kept, " ", e.Duplicate, " ", e.PastLimit, e.DroppedBy))
	}
	want(r, "the verdicts", strings.Join(got, ", "),
		"5 false false false-title:ad, 4 true false false, 3 true false false, 2 true false false, 2 false true false, 1 false false true")
}
