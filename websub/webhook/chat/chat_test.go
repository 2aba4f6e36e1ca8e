package chat

import (
	"encoding/json"
	"mime"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"feedweir/store/events"
	"feedweir/store/events/changelog"
	"feedweir/store/push"
)

func textOf(t *testing.T, format push.WebhookFormat, m Message) string {
	t.Helper()
	if format == push.FormatNtfy {
		return string(m.Body)
	}
	var body struct{ Text, Content string }
	if err := json.Unmarshal(m.Body, &body); err != nil {
		t.Fatal(err)
	}
	return body.Text + body.Content
}

func TestAFeedsTextStaysText(t *testing.T) {
	event := events.Event{
		Type: changelog.EntryNew, Source: "=?UTF-8?Q?x?= *Blog*", Link: "https://blog.example/a?b=1&c=>[d](e)",
		Title: "<!channel> @everyone\n# [click](https://evil.example) & more",
	}
	const link = "https://blog.example/a?b=1&c=%3E%5Bd%5D%28e%29"
	for format, want := range map[push.WebhookFormat]string{
		push.FormatNtfy: "<!channel> @everyone # [click](https://evil.example) & more\n" + link,
		push.FormatSlack: "=?UTF-8?Q?x?= *Blog*: &lt;!channel&gt; @\u200beveryone # [click](https://evil.example) &amp; more\n" +
			strings.ReplaceAll(link, "&", "&amp;"),
		push.FormatDiscord: `**=?UTF-8?Q?x?= \*Blog\***: \<!channel\> @` + "\u200b" + `everyone # \[click\](https\://evil.example) & more` + "\n" + link,
	} {
		if got := textOf(t, format, One(format, event)); got != want {
			t.Errorf("%s: got\n%s\nwant\n%s", format, got, want)
		}
	}
	if title, err := new(mime.WordDecoder).DecodeHeader(One(push.FormatNtfy, event).Header.Get("Title")); title != event.Source {
		t.Errorf("ntfy would read the title as %q (%v)", title, err)
	}
	for format, setting := range map[push.WebhookFormat]string{push.FormatSlack: `"mrkdwn":false`, push.FormatDiscord: `"allowed_mentions":{"parse":[]}`} {
		if body := string(One(format, event).Body); !strings.Contains(body, setting) {
			t.Errorf("%s lacks %s", body, setting)
		}
	}
}

func FuzzMessagesFit(f *testing.F) {
	f.Add("Title", "Source", "https://blog.example/")
	f.Add(strings.Repeat("&", 5000), strings.Repeat("&", 5000), "https://blog.example/?"+strings.Repeat("&", 570))
	f.Add(strings.Repeat("😀", 5000), strings.Repeat("@", 5000), "javascript:alert(1)")
	f.Add("\xff\x00", "\r\nClick: x", "https://blog.example/\n")
	f.Fuzz(func(t *testing.T, title, source, link string) {
		event := events.Event{Type: changelog.EntryUpdated, Title: title, Source: source, Link: link}
		for format, limit := range map[push.WebhookFormat]int{push.FormatNtfy: 4096, push.FormatSlack: 4000, push.FormatDiscord: 2000} {
			for _, m := range []Message{One(format, event), Summary(format, slices.Repeat([]events.Event{event}, Listed), 100_000)} {
				text := textOf(t, format, m)
				if len(text) > limit || !utf8.ValidString(text) || !httpguts.ValidHeaderFieldValue(m.Header.Get("Title")+m.Header.Get("Click")) {
					t.Errorf("%s gets %d bytes: %q, %q", format, len(text), text, m.Header)
				}
			}
		}
	})
}
