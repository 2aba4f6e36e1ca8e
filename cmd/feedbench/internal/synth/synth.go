// Package synth makes RSS feeds that are a pure function of a seed, so that any
// version of any feed can be made again to check what a server returned.
package synth

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

const (
	end        = "</channel></rss>"
	linkFormat = "https://site%d.example/posts/%d"
)

// A Library is the text that entries are cut from.
type Library struct {
	seed uint64
	text string
	// epoch dates the first entry of every feed.
	epoch time.Time
}

// NewLibrary makes text of Zipf-distributed words, which compresses about as prose does.
func NewLibrary(seed uint64) *Library {
	const letters = "eeeeeeetttttaaaaooooiiiinnnnsssrrrhhhllddccuumfpgwybvk"
	dice := rand.New(rand.NewPCG(seed, 0))
	words := make([]string, 20_000)
	for i := range words {
		word := make([]byte, 2+dice.IntN(5)+int(math.Log1p(float64(i))/2))
		for j := range word {
			word[j] = letters[dice.IntN(len(letters))]
		}
		words[i] = string(word)
	}
	var text strings.Builder
	for ranks := rand.NewZipf(dice, 1.25, 2, uint64(len(words)-1)); text.Len() < 8<<20; {
		text.WriteString(words[ranks.Uint64()])
		text.WriteByte(' ')
	}
	return &Library{seed, text.String(), time.Now().UTC().AddDate(-1, 0, 0).Truncate(24 * time.Hour)}
}

// StartingAt returns a copy whose feeds begin at another time.
func (l *Library) StartingAt(epoch time.Time) *Library { return &Library{l.seed, l.text, epoch} }

// A Feed shows the latest Window of its entries, which are numbered from 1.
type Feed struct {
	library *Library
	Number  int
	Window  int
	// EntrySize is the mean size of an entry's text.
	EntrySize int
	// Ranked makes it a front page, whose entries come, go and return in no order of date.
	Ranked bool
	// ShortEvery leaves the text out of every nth entry after the first window.
	ShortEvery int
	// KeepsAll makes its window grow with each entry.
	KeepsAll bool
	// Builds sets its lastBuildDate. With zero it has none.
	Builds int
	// Site is the link in its head. By default that is at the host of its entries, which does not exist.
	Site string
	// Hub and Self are advertised if they are set.
	Hub, Self string
}

// Feed returns a feed of a given shape.
func (l *Library) Feed(number, window, entrySize int) Feed {
	return Feed{library: l, Number: number, Window: window, EntrySize: entrySize}
}

// Typical returns a feed of a log-normal size, with a median near 22 KiB and a mean near 32 KiB.
func (l *Library) Typical(number int) Feed {
	dice := rand.New(rand.NewPCG(l.seed, uint64(number)))
	return l.Feed(number, 10+dice.IntN(16), int(900*math.Exp(min(dice.NormFloat64(), 3.5))))
}

// Podcast returns a feed of about the given size, made of many episodes.
func (l *Library) Podcast(number, size int) Feed {
	return l.Feed(number, max(size/2800, 1), 2400)
}

// Catalogue returns a podcast that lists all of its episodes, of about 2 KiB each.
func (l *Library) Catalogue(number, episodes int) Feed {
	feed := l.Feed(number, episodes, 1750)
	feed.KeepsAll = true
	feed.Builds = 1
	return feed
}

// Document returns the feed as it stands once entry number latest is out.
func (f Feed) Document(latest int) []byte {
	if f.Ranked {
		return f.list(f.frontPage(latest))
	}
	if f.KeepsAll {
		return f.Span(1, latest)
	}
	return f.Span(max(latest-f.Window+1, 1), latest)
}

// frontPage has the newest entry second, so that no page of three or more is in order of date.
// The others are drawn from two windows' worth, and only after every few posts: in
// between, an entry leaves while all older ones stay, which looks like a withdrawal.
func (f Feed) frontPage(latest int) []int {
	drawn := latest - (latest-f.Window)%6
	dice := rand.New(rand.NewPCG(f.library.seed+uint64(f.Number), uint64(drawn)))
	page := dice.Perm(min(2*f.Window, drawn) - 1)[:f.Window-1]
	for i, age := range page {
		page[i] = drawn - 1 - age
	}
	return slices.Insert(page, 1, latest)
}

// Span returns a document with the entries from first to last, newest first.
func (f Feed) Span(first, last int) []byte {
	numbers := make([]int, 0, last-first+1)
	for n := last; n >= first; n-- {
		numbers = append(numbers, n)
	}
	return f.list(numbers)
}

func (f Feed) list(numbers []int) []byte {
	out := make([]byte, 0, (len(numbers)+1)*(f.EntrySize+450))
	out = fmt.Appendf(out, `<?xml version="1.0" encoding="UTF-8"?>
<rss version="2.0" xmlns:atom="http://www.w3.org/2005/Atom"><channel>
<title>Feed %d</title><link>%s</link><description>A synthetic feed.</description>
`, f.Number, cmp.Or(f.Site, fmt.Sprintf("https://site%d.example/", f.Number)))
	if f.Builds > 0 {
		out = fmt.Appendf(out, "<lastBuildDate>%s</lastBuildDate>\n", f.Published(f.Window+f.Builds).Format(time.RFC1123Z))
	}
	if f.Hub != "" {
		out = fmt.Appendf(out, "<atom:link rel=\"hub\" href=%q/><atom:link rel=\"self\" href=%q/>\n", f.Hub, f.Self)
	}
	for _, n := range numbers {
		out = append(f.AppendEntry(out, n), '\n')
	}
	return append(out, end+"\n"...)
}

// AppendEntry appends one item element.
func (f Feed) AppendEntry(out []byte, n int) []byte {
	dice := rand.NewPCG(f.library.seed+uint64(f.Number), uint64(n))
	cut := func(size int) string {
		start := int(dice.Uint64() % uint64(len(f.library.text)-size))
		return f.library.text[start : start+size]
	}
	if f.IsShort(n) {
		return fmt.Appendf(out, `<item><guid isPermaLink="false">%d-%d</guid><title>%s</title><link>%s</link><pubDate>%s</pubDate></item>`,
			f.Number, n, cut(48), Ref{f.Number, n}.Link(), f.Published(n).Format(time.RFC1123Z))
	}
	size := f.EntrySize/2 + int(dice.Uint64()%uint64(f.EntrySize+1))
	if f.ShortEvery > 0 {
		// A push under half the size of the polled entries is held as a stub, which only the short ones are meant to be.
		size = max(size, f.EntrySize*3/4)
	}
	return fmt.Appendf(out, `<item><guid isPermaLink="false">%[1]d-%[2]d</guid><title>%[3]s</title>`+
		`<link>%[8]s</link><pubDate>%[4]s</pubDate><category>%[5]s</category>`+
		`<description><![CDATA[<p>%[6]s<a href="https://site%[1]d.example/about">more</a></p><p>%[7]s</p>]]></description></item>`,
		f.Number, n, cut(48), f.Published(n).Format(time.RFC1123Z), cut(12), cut(size/2), cut(size/2), Ref{f.Number, n}.Link())
}

// IsShort reports whether an entry has no text, like the stubs that some hubs push.
func (f Feed) IsShort(n int) bool { return f.ShortEvery > 0 && n > f.Window && n%f.ShortEvery == 0 }

// Published returns an entry's date.
func (f Feed) Published(n int) time.Time { return f.library.epoch.Add(time.Duration(n) * time.Minute) }
