package views_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/views"
)

func sorted(titles string) string {
	return strings.Join(slices.Sorted(slices.Values(strings.Fields(titles))), " ")
}

func (r *rig) ids(view string) (ids []string) {
	for _, item := range r.itemsIn(r.body(view)) {
		ids = append(ids, item.ID)
	}
	return ids
}

func TestUndoingAChangeBringsAllBack(t *testing.T) {
	for _, folders := range [][][]string{nil, {{"Empty"}}} {
		r := newRig(t)
		a := r.enrol("a", atom("a1"))
		view := r.create(views.View{Feeds: []string{a}, Folders: folders, Query: "a*"})
		away := r.version(view)
		r.publish(a, atom("a3 a2"))
		r.publish(a, atom("a5 a4"))
		shown := titlesOf(r.itemsIn(r.body(view)))
		r.logs(view, "new:a2 new:a3 new:a4 new:a5")

		r.edit(view, func(v *views.View) { v.Query = "typo" })
		want(r, "the history under the typo", r.history(view), "")
		r.catchesUp(view, away, "")
		r.edit(view, func(v *views.View) { v.Query = "a*" })
		r.shows(view, shown)
		want(r, "the history", r.history(view), "a5 a4 a3 a2 a1")
		reading, err := r.History.CatchUp(r.ctx, view, away)
		r.must(err)
		want(r, "a catch-up", strings.TrimSuffix(titlesOf(r.itemsIn(reading.Body)), " a1"), "a5 a4 a3 a2")
		r.logs(view, "")
	}
}

func TestTheNextCopyTakesThePlaceOfOneThatGoes(t *testing.T) {
	r := newRig(t)
	a, b, c := r.enrol("a", atom("a1")), r.enrol("b", atom("b1")), r.enrol("c", atom("c1"))
	view := r.create(views.View{Feeds: []string{a, b, c}, Dedupe: true})
	r.shows(view, "a1")
	ids := fmt.Sprint(r.ids(view))
	r.edit(view, func(v *views.View) { v.Feeds = []string{b, c} })
	r.shows(view, "b1")
	r.edit(view, func(v *views.View) { v.Query = "-b1" })
	r.shows(view, "c1")
	r.edit(view, func(v *views.View) { v.Feeds = []string{a, b, c} })
	want(r, "the ids once the first is back", fmt.Sprint(r.ids(view)), ids)
	r.must(r.Remove(r.ctx, a))
	r.pass()
	r.shows(view, "c1")
	r.logs(view, "")
	lost, err := r.Views.LostSources(r.ctx, view)
	r.must(err)
	want(r, "sources that are named as lost", len(lost), 1)
}

func TestAFeedThatIsAddedAgainKeepsItsIDs(t *testing.T) {
	r := newRig(t)
	a := r.enrol("a", atom("a2 a1"), "News")
	view := r.create(views.View{Folders: [][]string{{"News"}}, Dedupe: true})
	ids := fmt.Sprint(r.ids(view))
	r.must(r.Remove(r.ctx, a))
	r.pass()
	r.enrol("a", atom("a2 a1"), "News")
	r.pass()
	want(r, "the ids", fmt.Sprint(r.ids(view)), ids)
}

func TestDeduplicationThatIsTurnedOnLaterKeepsBothPodcasts(t *testing.T) {
	const home = "https://example.com/"
	r := newRig(t)
	view := r.create(views.View{Feeds: []string{r.enrol("a", linking("a", home+" a2", home+" a1")), r.enrol("b", linking("b", home+" b2", home+" b1"))}})
	r.edit(view, func(v *views.View) { v.Dedupe = true })
	want(r, "entries", r.body(view).Len(), 4)
}

func TestASecondSourceBringsNoOldPostsOfTheFirst(t *testing.T) {
	r := newRig(t)
	a := r.enrol("a", atom("a3 a2-ad a1"))
	view := r.create(views.View{Feeds: []string{a}, Query: "-ad"})
	r.edit(view, func(v *views.View) { v.Query = "" })
	b := r.enrol("b", atom("b4"))
	r.edit(view, func(v *views.View) { v.Feeds = []string{a, b} })
	r.shows(view, "b4 a3 a1")
}

func TestAConvertedEntryIsJudgedOnItsSourcesCopy(t *testing.T) {
	r := newRig(t)
	linked := strings.Replace(write(document.JSON, "b3"), `"url"`, `"external_url": "https://elsewhere.example/", "url"`, 1)
	sources := []string{r.enrol("a", write(document.RSS, "a2 a1")), r.enrol("b", linked)}
	view := r.create(views.View{Feeds: sources, Query: "link:elsewhere"})
	r.edit(view, func(v *views.View) { v.Query += " -zzz" })
	r.shows(view, "b3")
}

func TestAPrivateFeedReachesAViewOnlyByName(t *testing.T) {
	r := newRig(t)
	a, b := r.enrol("a", atom("a1"), "News"), r.enrol("b", atom("b2"), "News")
	shared := []string{r.create(views.View{Folders: [][]string{{"News"}}, Limit: 1}), r.create(views.View{AllFeeds: true, Limit: 1})}
	named := r.create(views.View{Feeds: []string{b}, Folders: [][]string{{"News"}}})
	away := min(r.version(shared[0]), r.version(shared[1]))
	r.publish(b, atom("b4 b3 b2"))
	r.change(b, func(feed *feeds.Feed) { feed.Settings.Private = true })
	r.publish(b, atom("b5 b4"))
	r.publish(a, atom("a6 a1"))
	for _, view := range shared {
		r.catchesUp(view, away, "a6")
		want(r, "the history", r.history(view), "a6 a1")
		want(r, "private", new(r.feed(view)).Private(), false)
	}
	r.shows(named, "a6 b5 b4 b3 b2 a1")
}

func TestAViewKeepsWhatItsSourceLetsExpireButNotWhatIsPurged(t *testing.T) {
	r := newRig(t)
	a := r.enrol("a", atom("a2 a1"), "News")
	view, filtered := r.create(views.View{Folders: [][]string{{"News"}}}), r.create(views.View{Feeds: []string{a}})
	r.publish(a, atom("a4 a3"))
	r.clock.Add(int64(48 * time.Hour))
	_, err := r.Maintain(r.ctx, time.Hour)
	r.must(err)
	r.edit(view, func(v *views.View) { v.Query = "typo" })
	r.edit(view, func(v *views.View) { v.Query = "" })
	r.must(r.PurgeEntry(r.ctx, a, "urn:a4"))
	r.must(r.PurgeEntry(r.ctx, a, "urn:a1"))
	r.pass()
	r.shows(view, "a3 a2")
	want(r, "the history", r.history(view), "a3 a2")
	r.shows(filtered, "a3")
}

func TestAViewsHistoryAndPreviewFollowFromItsSourcesWhateverItsEdits(t *testing.T) {
	if testing.Short() {
		t.Skip("it commits thousands of changes")
	}
	r, run := newRig(t), 0
	rapid.Check(t, func(t *rapid.T) {
		r.failer = t
		run++
		var sources []string
		windows := map[string][]string{}
		for i := range 3 {
			id := r.enrol(fmt.Sprint("p", i, "r", run), atom(""))
			sources = append(sources, id)
		}
		v := views.View{Feeds: sources[:1]}
		v.ID = r.create(v)
		for n := 1; n <= 10; n++ {
			at := rapid.IntRange(0, 2).Draw(t, "source")
			id := sources[at]
			switch rapid.SampledFrom([]string{"post", "post", "retract", "edit"}).Draw(t, "step") {
			case "post":
				name := fmt.Sprint("abc"[at:at+1], n, rapid.SampledFrom([]string{"", "-ad", "-go"}).Draw(t, "kind"))
				windows[id] = slices.Insert(windows[id], 0, name)[:min(len(windows[id])+1, 3)]
			case "retract":
				if len(windows[id]) == 3 {
					windows[id] = slices.Delete(windows[id], 1, 2)
				}
			default:
				v.Feeds = rapid.SliceOfNDistinct(rapid.SampledFrom(sources), 1, 3, rapid.ID).Draw(t, "sources")
				v.Query = rapid.SampledFrom([]string{"", "-ad", "go", "typo"}).Draw(t, "query")
				v.Limit = rapid.IntRange(0, 2).Draw(t, "limit")
				v.Dedupe = rapid.Bool().Draw(t, "dedupe")
				preview, err := r.Views.Preview(r.ctx, v, false)
				r.must(err)
				var kept []document.Item
				for _, verdict := range preview.Entries {
					if verdict.Kept {
						kept = append(kept, verdict.Item)
					}
				}
				r.edit(v.ID, func(saved *views.View) { *saved = v })
				r.shows(v.ID, titlesOf(kept))
				continue
			}
			r.publish(id, atom(strings.Join(windows[id], " ")))
		}
		var matching []string
		for _, id := range v.Feeds {
			for title := range strings.FieldsSeq(r.history(id)) {
				if v.Query == "" || (v.Query == "-ad" && !strings.HasSuffix(title, "-ad")) || strings.HasSuffix(title, "-"+v.Query) {
					matching = append(matching, title)
				}
			}
		}
		want(r, "the history", sorted(r.history(v.ID)), sorted(strings.Join(matching, " ")))
		r.must(r.Remove(r.ctx, v.ID))
	})
	r.failer = t
}

func TestMergingTwoSourcesKeepsWhatEachHasContributed(t *testing.T) {
	r := newRig(t)
	old := r.enrol("old", atom("a2 a1"), "News")
	view := r.create(views.View{Folders: [][]string{{"News"}}, Dedupe: true})
	r.publish(old, atom("a4 a3"))
	moved := r.enrol("new", atom("x4 x3"), "News")
	r.pass()
	_, err := r.Merge(r.ctx, old, moved)
	r.must(err)
	r.pass()
	r.poll(moved, atom("x5 x4"))
	r.must(r.UpdateMerged(r.ctx, moved))
	r.pass()
	want(r, "the ids", fmt.Sprint(r.ids(view)), "[urn:x5 urn:a4 urn:a3 urn:a2 urn:a1]")
	want(r, "entries in the history", len(strings.Fields(r.history(view))), 5)
}

func TestGoingFromTwoSourcesToOneChangesNoID(t *testing.T) {
	r := newRig(t)
	a := r.enrol("a", strings.ReplaceAll(write(document.RSS, "a5"), "urn:", ""))
	view := r.create(views.View{Feeds: []string{a, r.enrol("b", atom("b2 b1"))}})
	id := r.ids(view)[0]
	r.edit(view, func(v *views.View) { v.Feeds = []string{a} })
	want(r, "the ids", fmt.Sprint(r.ids(view)), "["+id+"]")
	want(r, "it was made absolute", strings.HasPrefix(id, "urn:"), true)
}

func TestEntriesThatReturnToACuratedFeedReachAViewsReaders(t *testing.T) {
	r := newRig(t)
	a := r.enrol("a", atom("a5 a3 a2 a1"))
	view := r.create(views.View{Feeds: []string{a}})
	r.publish(a, atom("a6 a3 a2 a1"))
	r.publish(a, atom("a7 a3 a2 a1"))
	away := r.version(view)
	r.publish(a, atom("a8 a3 a2 a1"))
	r.catchesUp(view, away, "a8 a3 a2 a1 a6 a5")
}

func TestNewsThatComesDuringAPassOrARefillIsStillNews(t *testing.T) {
	r := newRig(t)
	a := r.enrol("a", atom("a1"))
	view := r.create(views.View{Feeds: []string{a}})
	r.poll(a, atom("a2 a1"))
	r.must(r.follower.ReadLog(r.ctx))
	r.poll(a, atom("a3 a2 a1-edited"))
	r.follower.Build(r.ctx)
	r.pass()
	r.poll(a, atom("a4 a3 a2 a1-edited"))
	r.must(r.Views.RefillView(r.ctx, view))
	r.pass()
	r.logs(view, "new:a2 updated:a1-edited new:a3 new:a4")
}

func TestARestartJudgesNoOldNewsByANewQuery(t *testing.T) {
	r := newRig(t)
	a := r.enrol("a", atom("a1"))
	view := r.create(views.View{Feeds: []string{a}, Query: "-ad"})
	r.poll(a, atom("a3 a2-ad a1"))
	r.restartFollower()
	_, err := r.Views.ChangeView(r.ctx, view, func(v *views.View) error {
		v.Query = ""
		return nil
	})
	r.must(err)
	r.restartFollower()
	r.pass()
	r.shows(view, "a3 a1")
	r.logs(view, "new:a3")
}

func TestASharedViewsEventsHoldNothingOfASourceThatTurnedPrivate(t *testing.T) {
	r := newRig(t)
	a := r.enrol("a", atom("a1"), "News")
	view := r.create(views.View{Folders: [][]string{{"News"}}})
	r.publish(a, atom("a2 a1"))
	r.change(a, func(feed *feeds.Feed) { feed.Settings.Private = true })
	r.publish(a, atom("a2-secret a1"))
	r.logs(view, "new:")
}

func TestACharsetSettingMendsAMergedView(t *testing.T) {
	r := newRig(t)
	latin1 := strings.Replace(atom("a1"), ">a1<", ">F\xeate<", 1)
	a := r.enrol("a", latin1, "News")
	view := r.create(views.View{Folders: [][]string{{"News"}}})
	r.change(a, func(feed *feeds.Feed) { feed.Settings.Charset = "windows-1252" })
	r.publish(a, latin1)
	r.shows(view, "Fête")
}

func TestAQueryThatAnEarlierReleaseSavedGoesOnWorking(t *testing.T) {
	const wide = `title:/^[^\x{100}-\x{10FFFF}][^\x{100}-\x{10FFFF}][^\x{100}-\x{10FFFF}]go/`
	r := newRig(t)
	a := r.enrol("a", atom("a1"))
	_, err := r.Views.Create(r.ctx, views.View{Name: "new", Feeds: []string{a}, Query: wide})
	want(r, "a new one is refused", strings.Contains(fmt.Sprint(err), "classes are too large"), true)
	view := r.create(views.View{Feeds: []string{a}})
	r.must(views.SaveUnchecked(r.ctx, r.Views, view, wide))
	r.publish(a, atom("a3 a2-go a1"))
	r.shows(view, "a2-go")
}
