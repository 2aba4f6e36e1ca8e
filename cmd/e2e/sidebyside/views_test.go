package sidebyside

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
)

// A view filters or merges feeds.
type view struct {
	query string
	keeps func(*post) bool
	limit int
}

var (
	everything = view{keeps: func(*post) bool { return true }}
	oneSeries  = view{query: `title:"series 1"`, keeps: func(p *post) bool { return p.series() == 1 }}
)

// upTo returns a view that is so short that an absent reader needs its history.
func (v view) upTo(entries int) view {
	v.limit = entries
	return v
}

// addView returns the view's address.
func (w feedweir) addView(t *testing.T, v view, feedIDs ...string) string {
	t.Helper()
	sources, err := json.Marshal(feedIDs)
	must(t, err)
	body := fmt.Sprintf(`{"name": %q, "feeds": %s, "query": %q, "limit": %d}`, "View of "+feedIDs[0], sources, v.query, v.limit)
	return w.url + "/f/" + decode[struct{ ID string }](t, w.call(t, http.MethodPost, "/views", body)).ID
}

// viewBarrier returns a function that waits until all views have what their sources
// have. It watches a view of its own, so that it assumes nothing of the one under test.
// Views are built in passes: our first post shows that a pass has begun, and the second that it is over.
func (w feedweir) viewBarrier(t *testing.T, own *site) func() {
	f := w.add(t, own)
	address := w.addView(t, everything, f.id)
	return func() {
		for range 2 {
			own.change(publish(1).change)
			f.poll()
			await(t, "views are built", func() bool {
				document, err := send(http.MethodGet, address, "")
				return err == nil && strings.Contains(string(document), own.Listed[0].Headline())
			})
		}
	}
}
