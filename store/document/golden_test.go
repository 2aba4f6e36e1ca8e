package document

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
)

// The wanted values in this file were made by released commits, whose stores hold such digests.

func TestDigestsAreAsStored(t *testing.T) {
	for _, c := range []struct{ feed, want string }{
		{samples["RSS 2.0"].text, "0ee1048c0dfe09c7 03e3d2d8448df818 79aaf448f620974c"},
		{samples["RSS 1.0"].text, "0ee1048c0dfe09c7 674460c49b6622b8 aaca18721866c839"},
		{samples["Atom 1.0"].text, "0ee1048c0dfe09c7 272c209d050bb9f6 ec00c90b436583a7"},
		{samples["Atom 0.3"].text, "0ee1048c0dfe09c7 e2681c4d9e88f189 c0bec1e28460a7ad"},
		{samples["JSON Feed"].text, "0ee1048c0dfe09c7 70683e950efcafef 15a1f6a576c84b6e"},
		{rssItem(`<description>a<br><b>é &lt;img src="a.png"></description>`), "64450c9a8db8d828 64450c9a8db8d828 0000000000000000"},
		{rssFeed(`<item><link>a</link><title>1</title></item><item><link>a</link><title>2</title></item>`), "6745076eb9158de5 0ec72a366f928cba 0000000000000000"},
		{jsonFeed(`{"x":[1.0e3,null,true,{"b":"\ud83d\u0041","a":[]}],"content_html":"<a href=\"\/a\">","title":"\ud83d\u0041"}`), "39353f7d0c8d1f89 39353f7d0c8d1f89 0000000000000000"},
	} {
		e := parse(t, c.feed).Entries[0]
		equal(t, c.feed, fmt.Sprintf("%x %x %x", e.Key[:8], e.Content[:8], e.Dates[:8]), c.want)
	}
}

func TestRealFeedsKeysAreAsStored(t *testing.T) {
	feeds := realFeeds(t)
	if len(feeds) != 246 {
		t.Skip("these are not the feeds that the value was made from")
	}
	var all strings.Builder
	for _, name := range slices.Sorted(maps.Keys(feeds)) {
		doc, err := Parse(feeds[name], Source{URL: feedURL})
		equal(t, name, err, nil)
		listings := map[[2]Sum]int{}
		for _, e := range doc.Entries {
			listings[[2]Sum{e.Content, e.Dates}]++
		}
		for _, e := range doc.Entries {
			if listings[[2]Sum{e.Content, e.Dates}] > 1 {
				continue // one that is listed twice is recognised by its wording, whatever key was stored
			}
			if name == "rssparser-uolnoticias.xml" { // that commit could not read dates in Portuguese
				equal(t, name, e.Published.Year(), 2018)
				e.Published = time.Time{}
			}
			fmt.Fprintln(&all, e.Key, e.Dates, e.Published.Unix(), e.Updated.Unix())
		}
	}
	equal(t, "digest of all keys and dates", fmt.Sprintf("%x", sumOf([]byte(all.String()))), "d7528bd106df41c466b01d04cd14c8b6")
}
