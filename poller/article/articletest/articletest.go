// Package articletest loads pages of scrapinghub/article-extraction-benchmark, and scores articles by its measure.
package articletest

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
)

// A Sample is a page, with the text that the benchmark's authors wrote down.
type Sample struct {
	ID, URL, Text string
	Body          []byte
	// The pages came without feeds. What they tell social networks is what a feed would say. Summary is HTML.
	Title, Summary string
}

// Load reads truth.json, which gives each id's url and text, and ID.html.gz.
func Load(dir string) ([]Sample, error) {
	raw, err := os.ReadFile(filepath.Join(dir, "truth.json"))
	if err != nil {
		return nil, err
	}
	var truth map[string]struct{ URL, Text string }
	if err := json.Unmarshal(raw, &truth); err != nil {
		return nil, err
	}
	var all []Sample
	for _, id := range slices.Sorted(maps.Keys(truth)) {
		body, err := readPacked(filepath.Join(dir, id+".html.gz"))
		if err != nil {
			return nil, err
		}
		doc, err := html.Parse(bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		all = append(all, Sample{
			ID: id, URL: truth[id].URL, Text: truth[id].Text, Body: body,
			Title: openGraph(doc, "title"), Summary: html.EscapeString(openGraph(doc, "description")),
		})
	}
	return all, nil
}

func readPacked(name string) ([]byte, error) {
	packed, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	unpacker, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(unpacker)
}

func openGraph(doc *html.Node, property string) string {
	if meta := cascadia.MustCompile(`meta[property="og:` + property + `"]`).MatchFirst(doc); meta != nil {
		for _, attr := range meta.Attr {
			if attr.Key == "content" {
				return attr.Val
			}
		}
	}
	return ""
}

// A Score compares articles with their true texts, by runs of four words.
type Score struct{ precision, recall, pages float64 }

// Add scores one page's article, which is HTML.
func (s *Score) Add(article, truth string) {
	doc, _ := html.Parse(strings.NewReader(article)) // a sanitised one is shallow
	var text strings.Builder
	writeText(&text, doc)
	got, extracted := shingles(text.String())
	want, wanted := shingles(truth)
	shared := 0
	for shingle, n := range got {
		shared += min(n, want[shingle])
	}
	s.precision += float64(shared) / float64(max(extracted, 1))
	s.recall += float64(shared) / float64(max(wanted, 1))
	s.pages++
}

// F1 is the harmonic mean of the pages' mean precision and mean recall.
func (s *Score) F1() float64 { return 2 * s.precision * s.recall / (s.precision + s.recall) / s.pages }

var blocks = strings.Fields("p div br li dt dd td th pre blockquote figcaption section h1 h2 h3 h4 h5 h6")

func writeText(text *strings.Builder, parent *html.Node) {
	for n := range parent.ChildNodes() {
		switch {
		case n.Type == html.TextNode:
			text.WriteString(n.Data)
		case slices.Contains(blocks, n.Data):
			text.WriteByte(' ')
			writeText(text, n)
			text.WriteByte(' ')
		default:
			writeText(text, n)
		}
	}
}

var word = regexp.MustCompile(`[\pL\pN_]+`)

// shingles counts each run of four words.
func shingles(text string) (counts map[string]int, total int) {
	counts = map[string]int{}
	words := word.FindAllString(text, -1)
	for i := 0; i+4 <= len(words); i++ {
		counts[strings.Join(words[i:i+4], " ")]++
		total++
	}
	return counts, total
}
