package document

import (
	"cmp"
	"math"
	"strconv"

	"feedweir/store/document/internal/markup"
)

// Podcast is what the iTunes and Podcasting 2.0 tags say of an episode.
type Podcast struct {
	Episode     *float64      `json:"episode,omitempty"` // may be 0, or lie between two others
	Season      int           `json:"season,omitempty"`
	Transcripts []PodcastFile `json:"transcripts,omitempty"`
	Chapters    *PodcastFile  `json:"chapters,omitempty"`
}

// A PodcastFile goes with an episode.
type PodcastFile struct {
	URL      string `json:"url"`
	MIMEType string `json:"mime_type,omitempty"`
	Language string `json:"language,omitempty"`
}

// field reads the child of an entry that s stands on. Of a repeated number the first counts.
func (p *Podcast) field(name string, s markup.Scanner) {
	switch name {
	case "itunes:episode", "podcast:episode":
		if n, err := strconv.ParseFloat(leadingText(s), 64); err == nil && 0 <= n && n <= math.MaxInt32 {
			p.Episode = cmp.Or(p.Episode, &n)
		}
	case "itunes:season", "podcast:season":
		if n, err := strconv.Atoi(leadingText(s)); err == nil && n > 0 {
			p.Season = cmp.Or(p.Season, n)
		}
	case "podcast:transcript":
		if file := podcastFile(s); file != nil {
			p.Transcripts = append(p.Transcripts, *file)
		}
	case "podcast:chapters":
		p.Chapters = cmp.Or(p.Chapters, podcastFile(s))
	}
}

func podcastFile(s markup.Scanner) *PodcastFile {
	address := cmp.Or(attr(&s, "url"), attr(&s, "href"))
	if address == "" {
		return nil
	}
	return &PodcastFile{URL: address, MIMEType: attr(&s, "type"), Language: attr(&s, "language")}
}

func (p *Podcast) orNil() *Podcast {
	if p.Episode == nil && p.Season == 0 && len(p.Transcripts) == 0 && p.Chapters == nil {
		return nil
	}
	return new(*p)
}

func (p *Podcast) write(w *entryWriter) {
	if p.Episode != nil {
		name := "podcast:episode"
		if n := *p.Episode; n > 0 && n == math.Trunc(n) {
			name = "itunes:episode" // which more apps know, but takes only these
		}
		w.field(name, strconv.FormatFloat(*p.Episode, 'f', -1, 64))
	}
	w.field("itunes:season", positive(int64(p.Season)))
	for _, t := range p.Transcripts {
		w.link("podcast:transcript", "url", t.URL, "type", t.MIMEType, "language", t.Language)
	}
	if p.Chapters != nil {
		w.link("podcast:chapters", "url", p.Chapters.URL, "type", p.Chapters.MIMEType)
	}
}
