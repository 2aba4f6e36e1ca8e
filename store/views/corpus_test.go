package views_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mmcdole/gofeed"

	"feedweir/store/document"
	"feedweir/store/views"
)

// enrolRealFeeds files captures of real sites' feeds in one folder, and returns their ids by file name.
func (r *rig) enrolRealFeeds(t *testing.T) map[string]string {
	if testing.Short() {
		t.Skip("the real feeds take a while")
	}
	const folder = "../../../../shared/feeds"
	paths, _ := filepath.Glob(folder + "/*.[xj][ms][lo]*")
	if len(paths) == 0 {
		t.Skip("no real feeds in " + folder)
	}
	ids := map[string]string{}
	for i, path := range paths {
		raw, err := os.ReadFile(path)
		r.must(err)
		if id := r.enrol(fmt.Sprint("real", i), string(raw), "Real"); r.version(id) != 0 {
			ids[filepath.Base(path)] = id
		}
	}
	want(r, "nearly all are feeds", 10*len(ids) > 9*len(paths), true)
	return ids
}

func TestRealFeeds(t *testing.T) {
	r := newRig(t)
	ids, thinned, total := r.enrolRealFeeds(t), 0, 0
	for name, id := range ids {
		source := r.body(id)
		total += source.Len()
		whole := r.body(r.create(views.View{Feeds: []string{id}, Query: "-qqqzzz"}))
		want(r, name+": a query that drops nothing changes no byte", bytes.Equal(whole.Bytes, source.Bytes), true)

		part, at := r.body(r.create(views.View{Feeds: []string{id}, Query: `title:/^[a-m]/`})), 0
		for i := range source.Len() {
			entry := source.Entry(i)
			if at < part.Len() && bytes.Equal(part.Entry(at).Bytes, entry.Bytes) {
				at++
			} else if title := strings.ToLower(entry.Item().Title); title != "" && 'a' <= title[0] && title[0] <= 'm' {
				t.Errorf("%s: %q is dropped or changed", name, title)
			}
		}
		want(r, name+": the kept entries are the source's, in order", at, part.Len())
		want(r, name+": the frame", bytes.Equal(bytes.Join(bytes.Fields(part.Splice(nil).Bytes), nil), bytes.Join(bytes.Fields(source.Splice(nil).Bytes), nil)), true)
		want(r, name+": entries on reading it again", len(r.itemsIn(part)), part.Len())
		if 0 < part.Len() && part.Len() < source.Len() {
			thinned++
		}
		r.checkJSONFeed(name, source)
	}
	want(r, "most feeds lost some entries and kept some", 2*thinned > len(ids), true)

	for _, limit := range []int{0, views.MaxLimit} {
		merged := r.body(r.create(views.View{Folders: [][]string{{"Real"}}, Limit: limit}))
		parsed, err := gofeed.NewParser().Parse(bytes.NewReader(merged.Bytes))
		r.must(err)
		seen := map[string]bool{}
		for _, item := range r.itemsIn(merged) {
			seen[item.ID] = true
		}
		t.Logf("with the limit %d: %d of %d entries in %d bytes of %s", limit, merged.Len(), total, len(merged.Bytes), merged.Format)
		want(r, "merged entries, as gofeed counts them", len(parsed.Items), merged.Len())
		want(r, "distinct ids", len(seen), merged.Len())
		want(r, "the view is well filled", merged.Len() >= 100, true)
	}
}

// checkJSONFeed holds a feed's JSON form to what gofeed reads in the feed itself.
func (r *rig) checkJSONFeed(name string, source document.Body) {
	converted := source.JSONFeed()
	items := r.itemsIn(converted)
	want(r, name+": entries as JSON", len(items), source.Len())
	parsed, err := gofeed.NewParser().Parse(bytes.NewReader(source.Bytes))
	if err != nil || len(parsed.Items) != len(items) {
		return
	}
	for i, entry := range parsed.Items {
		for _, enclosure := range entry.Enclosures {
			if address := strings.TrimSpace(enclosure.URL); !strings.Contains(fmt.Sprint(items[i].Attachments), address) {
				r.Fatalf("%s: as JSON, %q lacks its enclosure %s", name, entry.Title, address)
			}
		}
	}
}
