package synth

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestEntriesReadsWhatDocumentWrote(t *testing.T) {
	feed := NewLibrary(1).Feed(7, 3, 100)
	document := feed.Document(12)
	if got, err := feed.Entries(document); err != nil || !slices.Equal(got, []int{12, 11, 10}) || Newest(document) != 12 {
		t.Errorf("got %v, %v and newest %d", got, err, Newest(document))
	}
}

func TestEntriesRefusesEveryTear(t *testing.T) {
	library := NewLibrary(1)
	feed := library.Feed(7, 3, 100)
	whole := bytes.TrimSpace(feed.Document(12))
	start := bytes.Index(whole, []byte("<item>"))
	rapid.Check(t, func(t *rapid.T) {
		at := rapid.IntRange(start, len(whole)-1).Draw(t, "at")
		for name, torn := range map[string][]byte{
			"cut":      whole[:at],
			"altered":  slices.Concat(whole[:at], []byte{0}, whole[at+1:]),
			"repeated": slices.Concat(whole[:start], feed.AppendEntry(nil, 11), whole[start:]),
			"foreign":  slices.Concat(whole[:start], library.Feed(8, 3, 100).AppendEntry(nil, 13), whole[start:]),
		} {
			if _, err := feed.Entries(torn); err == nil {
				t.Errorf("a %s document passed", name)
			}
		}
	})
}
