package document

import (
	"errors"
	"testing"
)

func TestAnAnnouncedMoveIsReportedAndRemoved(t *testing.T) {
	for inside, want := range map[string]string{
		`<i:new-feed-url xmlns:i="http://www.itunes.com/DTDs/Podcast-1.0.dtd"> https://new.example/?a&amp;b </i:new-feed-url>`: "https://new.example/?a&b",
		`<g:newFeedUrl xmlns:g="urn:g"><![CDATA[/new]]></g:newFeedUrl>`:                                                        origin + "/new",
		`<newLocation>https://new.example/</newLocation>`:                                                                      "https://new.example/",
		`<redirect><newLocation>https://new.example/</newLocation></redirect>`:                                                 "https://new.example/",
		`<i:new-feed-url xmlns:i="urn:i">none</i:new-feed-url>`:                                                                "",
		`<newLocation/>`: "",
	} {
		doc := parse(t, rssFeed(inside))
		equal(t, inside, []string{doc.MovedTo, string(doc.Body.Bytes)}, []string{want, rssFeed("")})
	}
	equal(t, "an entry's", parse(t, rssItem(`<newLocation>https://new.example/</newLocation>`)).MovedTo, "")
}

func TestADocumentThatOnlyAnnouncesAMoveIsNoFeed(t *testing.T) {
	for text, want := range map[string]string{
		"<?xml version=\"1.0\"?>\n<redirect>\n<newLocation>https://new.example/</newLocation></redirect>": "https://new.example/",
		`<rss><channel><itunes:new-feed-url>https://new.example/</itunes:new-feed-url></channel></rss>`:   "https://new.example/",
		`<redirect><newLocation/></redirect>`: "",
	} {
		_, err := Parse([]byte(text), Source{URL: feedURL})
		moved := new(MovedError)
		errors.As(err, &moved)
		equal(t, text, []any{errors.Is(err, ErrNotFeed), moved.To}, []any{true, want})
	}
}
