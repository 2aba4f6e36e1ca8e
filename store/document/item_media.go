package document

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/mmcdole/gofeed"
	ext "github.com/mmcdole/gofeed/extensions"
)

// addMedia takes in enclosures, and what podcast tags and Media RSS say.
func (i *Item) addMedia(entry *gofeed.Item) {
	if entry.Image != nil {
		i.Image = entry.Image.URL
	}
	for _, e := range entry.Enclosures {
		i.Attachments = append(i.Attachments, Attachment{URL: strings.TrimSpace(e.URL), MIMEType: e.Type, Size: byteCount(e.Length)})
	}
	i.addMediaRSS(entry.Extensions["media"])
	if durations := entry.Extensions["itunes"]["duration"]; len(durations) > 0 {
		for n := range i.Attachments {
			if a := &i.Attachments[n]; !strings.HasPrefix(a.MIMEType, "image/") {
				a.Seconds = cmp.Or(seconds(durations[0].Value), a.Seconds)
			}
		}
	}
}

// addMediaRSS reads the Media RSS elements of an entry, or of a group or recording within it.
func (i *Item) addMediaRSS(media map[string][]ext.Extension) {
	for _, thumbnail := range media["thumbnail"] {
		i.Image = cmp.Or(i.Image, thumbnail.Attrs["url"])
	}
	for _, description := range media["description"] {
		switch {
		case i.ContentHTML != "" || i.ContentText != "":
		case description.Attrs["type"] == "html":
			i.ContentHTML = description.Value
		default:
			i.ContentText = description.Value
		}
	}
	for _, group := range media["group"] {
		i.addMediaRSS(group.Children)
	}
	for _, content := range media["content"] {
		i.addMediaContent(content.Attrs)
		i.addMediaRSS(content.Children)
	}
}

func (i *Item) addMediaContent(attrs map[string]string) {
	a := Attachment{URL: strings.TrimSpace(attrs["url"]), MIMEType: attrs["type"], Size: byteCount(attrs["fileSize"]), Seconds: seconds(attrs["duration"])}
	// Publishers that name neither a type nor a medium mean a picture.
	if kind := cmp.Or(attrs["medium"], a.MIMEType); strings.HasPrefix(kind, "image") || kind == "" && a.Seconds == 0 {
		i.Image = cmp.Or(i.Image, a.URL)
		return
	}
	if strings.HasPrefix(a.MIMEType, "text/html") { // a page that plays it
		return
	}
	// It mostly repeats the first enclosure, and may know more about it.
	if len(i.Attachments) > 0 && i.Attachments[0].URL == a.URL {
		first := &i.Attachments[0]
		first.Size = cmp.Or(first.Size, a.Size)
		first.Seconds = cmp.Or(first.Seconds, a.Seconds)
	}
	i.Attachments = append(i.Attachments, a)
}

// isFlash tells the player that YouTube and Vimeo still list in place of a recording.
func isFlash(mimeType string) bool {
	return strings.EqualFold(strings.TrimSpace(mimeType), "application/x-shockwave-flash")
}

func byteCount(text string) int64 {
	size, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil {
		return 0
	}
	return size
}

// seconds reads a duration such as 3723, 62:03 or 1:02:03.5. Anything else is zero.
func seconds(text string) (total float64) {
	parts := strings.Split(strings.TrimSpace(text), ":")
	if len(parts) > 3 || slices.ContainsFunc(parts, func(part string) bool { return len(part) > 20 || strings.Trim(part, "0123456789.") != "" }) {
		return 0
	}
	for _, part := range parts {
		n, err := strconv.ParseFloat(part, 64)
		total = 60*total + n
		if err != nil || total > year.Seconds() {
			return 0
		}
	}
	return total
}
