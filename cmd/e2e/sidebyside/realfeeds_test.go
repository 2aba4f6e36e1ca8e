package sidebyside

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	"feedweir/store/document"
)

// One view merges captures of real sites' feeds, of every format and with every
// fault. Readers must take it as well formed, and keep each of its entries apart.
func TestAViewOfAllRealFeeds(t *testing.T) {
	const folder = "../../../../shared/feeds"
	program := binary(t)
	files, _ := filepath.Glob(folder + "/*.[xj][ms][lo]*")
	if len(files) == 0 {
		t.Skip("no real feeds in " + folder)
	}
	site := httptest.NewServer(http.FileServer(http.Dir(folder)))
	defer site.Close()
	proxy := startFeedweir(t, program)
	var ids []string
	for _, file := range files {
		added := decode[feedState](t, proxy.call(t, http.MethodPost, "/feeds", fmt.Sprintf(`{"url": %q}`, site.URL+"/"+filepath.Base(file))))
		(&feed{feedweir: proxy, t: t, id: added.ID}).awaitPollAfter(time.Time{})
		ids = append(ids, added.ID)
	}
	address := proxy.addView(t, everything.upTo(10_000), ids...)
	served, err := send(http.MethodGet, address, "")
	must(t, err)
	merged, err := document.Parse(served, document.Source{URL: address})
	must(t, err)
	if len(merged.Entries) < len(files) {
		t.Fatalf("the view of %d feeds has only %d entries", len(files), len(merged.Entries))
	}
	t.Logf("the view of %d feeds has %d entries in %d bytes", len(files), len(merged.Entries), len(served))

	for _, r := range chosenReaders(t, "newsboat", "Miniflux", "feedparser") {
		held := r.subscribe(t, newHome(t).amongStrangers(), []string{address})()
		if len(held) != len(merged.Entries) {
			t.Errorf("%s holds %d of the view's %d entries", r.name, len(held), len(merged.Entries))
		} else if held[0].Complaint != "" {
			t.Errorf("%s finds the view ill formed: %s", r.name, held[0].Complaint)
		}
	}
}
