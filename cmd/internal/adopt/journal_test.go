package adopt

import (
	"os"
	"path/filepath"
	"testing"
)

func TestTheJournalKnowsEachAddressesPublisher(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	must(t, os.WriteFile(path, []byte(`{"base":"https://weir/x","id":"9","fr`), 0o600)) // cut short by a kill
	j, err := openJournal(path)
	must(t, err)
	must(t, j.append(
		record{Base: "https://weir/x", Key: "k1"},
		record{Base: "https://weir/x", ID: "1", From: "https://a.example/", To: "https://weir/x/f/one"},
		record{Base: "https://weir/x", From: "https://b.example/", To: "https://weir/x/f/two"}))
	j.close()
	j, err = readJournal(path)
	must(t, err)
	if key := j.key("https://weir/x"); key != "k1" || j.key("https://other") != "" {
		t.Errorf("the key is %q", key)
	}
	for _, c := range []struct {
		id, url, publisher string
		adopted            bool
	}{
		{"1", "https://weir/x/f/one", "https://a.example/", true},
		{"1", "https://weir/x/f/topic", "https://a.example/", true},
		{"", "https://weir/x/f/two", "https://b.example/", true},
		{"", "https://weir/x/f/view", "", true},
		{"2", "https://weir/x/k/k1/feed/http://c.example/?a#b", "http://c.example/?a#b", true},
		{"1", "https://moved.example/", "", false},
		{"3", "https://weir/x/feed.xml", "", false},
		{"3", "https://weir/xy/feed/http://c.example/", "", false},
	} {
		if publisher, adopted := j.original(feed{id: c.id, url: c.url}); publisher != c.publisher || adopted != c.adopted {
			t.Errorf("%s gives %q, %t", c.url, publisher, adopted)
		}
	}
}
