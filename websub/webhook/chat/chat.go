// Package chat puts events into messages for ntfy, Slack and Discord. A feed's
// text stays text: it cannot mention anyone, add markup, or disguise a link.
package chat

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"feedweir/store/events"
	"feedweir/store/events/changelog"
	"feedweir/store/push"
)

const (
	// Listed is the most events that a summary names.
	Listed = 10

	// maxText is in bytes, and so keeps within Discord's 2,000 characters however
	// it counts them. Slack takes 4,000 and ntfy 4,096.
	maxText = 2000
	// These let one event fit, even if every character is escaped.
	maxTitle  = 180
	maxSource = 60
	maxLink   = 600
)

// A Message is the content of a request.
type Message struct {
	Header http.Header
	Body   []byte
}

// One returns the message for an event.
func One(format push.WebhookFormat, event events.Event) Message {
	title, source, link := wordsOf(event)
	switch format {
	case push.FormatNtfy:
		return ntfy(source, lines(title, link), link)
	case push.FormatDiscord:
		return discord(lines("**"+inert(format, source)+"**: "+inert(format, title), link))
	default:
		return slack(lines(inert(format, source+": "+title), inertLink(format, link)))
	}
}

// Summary returns one message for a total of events, which names the first.
func Summary(format push.WebhookFormat, first []events.Event, total int) Message {
	heading := fmt.Sprintf("%d updates", total)
	if total == len(first) && !slices.ContainsFunc(first, func(e events.Event) bool { return e.Type != changelog.EntryNew }) {
		heading = fmt.Sprintf("%d new entries", total)
	}
	const kept = 80 // for the heading and the last line
	var list []string
	room := maxText - kept
	for _, event := range first {
		title, source, link := wordsOf(event)
		item := lines("• "+inert(format, source+": "+title), inertLink(format, link))
		room -= len(item) + 1
		if room < 0 {
			break
		}
		list = append(list, item)
	}
	if total > len(list) {
		list = append(list, fmt.Sprintf("… and %d more", total-len(list)))
	}
	switch format {
	case push.FormatNtfy:
		return ntfy(heading, lines(list...), "")
	case push.FormatDiscord:
		return discord(lines("**"+heading+"**", lines(list...)))
	default:
		return slack(lines(heading, lines(list...)))
	}
}

func wordsOf(event events.Event) (title, source, link string) {
	title = oneLine(event.Title, maxTitle)
	if title == "" {
		title = "(no title)"
	}
	switch event.Type {
	case changelog.EntryUpdated:
		title = "Updated: " + title
	case changelog.EntryRetracted:
		title = "Withdrawn: " + title
	}
	source = oneLine(event.Source, maxSource)
	if source == "" {
		source = "A feed"
	}
	return title, source, plainLink(event.Link)
}

// oneLine also drops the controls that reverse the direction of what follows.
func oneLine(text string, most int) string {
	text = strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "\ufffd"), func(c rune) bool {
		return unicode.IsSpace(c) || unicode.IsControl(c) || unicode.Is(unicode.Bidi_Control, c)
	}), " ")
	if cut := fmt.Sprintf("%.*s", most, text); len(cut) < len(text) {
		return cut + "…"
	}
	return text
}

// plainLink returns a web address with nothing in it that a chat would read as its end, or "".
func plainLink(address string) string {
	u, err := url.Parse(address)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" || u.User != nil {
		return ""
	}
	var link strings.Builder
	for _, c := range []byte(u.String()) {
		if c <= ' ' || c > '~' || strings.IndexByte("<>|\"`\\()[]", c) >= 0 {
			fmt.Fprintf(&link, "%%%02X", c)
		} else {
			link.WriteByte(c)
		}
	}
	if len(inertLink(push.FormatSlack, link.String())) > maxLink { // which is its longest spelling
		return ""
	}
	return link.String()
}

func lines(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(line string) bool { return line == "" }), "\n")
}

// A space of no width keeps "@channel" from being a mention, also in the many chats that take these two formats.
var (
	slackText   = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b")
	discordText = strings.NewReplacer(`\`, `\\`, "*", `\*`, "_", `\_`, "~", `\~`, "`", "\\`", "|", `\|`,
		"<", `\<`, ">", `\>`, "[", `\[`, "]", `\]`, "://", `\://`, "@", "@\u200b")
)

// inert is for text that does not begin a line, where more characters have a meaning.
func inert(format push.WebhookFormat, text string) string {
	switch format {
	case push.FormatSlack:
		return slackText.Replace(text)
	case push.FormatDiscord:
		return discordText.Replace(text)
	default:
		return text
	}
}

// inertLink also keeps Discord from showing a preview.
func inertLink(format push.WebhookFormat, link string) string {
	switch {
	case link == "" || format == push.FormatNtfy:
		return link
	case format == push.FormatSlack:
		return strings.ReplaceAll(link, "&", "&amp;")
	default:
		return "<" + link + ">"
	}
}

// ntfy takes plain text at a topic's address, and the rest in headers, which it decodes by RFC 2047.
func ntfy(title, text, link string) Message {
	if strings.Contains(title, "=?") || strings.ContainsFunc(title, func(c rune) bool { return c > '~' }) {
		title = "=?UTF-8?B?" + base64.StdEncoding.EncodeToString([]byte(title)) + "?="
	}
	header := http.Header{"Content-Type": {"text/plain; charset=utf-8"}, "Title": {title}}
	if link != "" {
		header.Set("Click", link)
	}
	return Message{header, []byte(text)}
}

func slack(text string) Message {
	return asJSON(struct {
		Text   string `json:"text"`
		Markup bool   `json:"mrkdwn"`
		Unfurl bool   `json:"unfurl_links"`
	}{Text: text})
}

func discord(text string) Message {
	type mentions struct {
		Parse []string `json:"parse"`
	}
	return asJSON(struct {
		Content  string   `json:"content"`
		Mentions mentions `json:"allowed_mentions"`
	}{text, mentions{[]string{}}})
}

func asJSON[T any](message T) Message {
	body, _ := json.Marshal(message) // it cannot fail for strings and booleans
	return Message{http.Header{"Content-Type": {"application/json"}}, body}
}
