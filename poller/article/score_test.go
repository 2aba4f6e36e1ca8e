package article

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
)

// A sample is a page of scrapinghub/article-extraction-benchmark, with the text that its authors wrote down.
type sample struct {
	id, text string
	page     Page
	hints    Hints
}

func samples(tb testing.TB) (all []sample) {
	tb.Helper()
	const folder = "../../../shared/articles/"
	raw, err := os.ReadFile(folder + "truth.json")
	if err != nil {
		tb.Skip("no real pages in " + folder)
	}
	var truth map[string]struct{ URL, Text string }
	must(tb, json.Unmarshal(raw, &truth))
	for _, id := range slices.Sorted(maps.Keys(truth)) {
		packed, err := os.ReadFile(folder + id + ".html.gz")
		must(tb, err)
		unpacker, err := gzip.NewReader(bytes.NewReader(packed))
		must(tb, err)
		body, err := io.ReadAll(unpacker)
		must(tb, err)
		doc, err := html.Parse(bytes.NewReader(body))
		must(tb, err)
		// The pages came without feeds. What they tell social networks is what a feed would say.
		meta := func(property string) string {
			if n := cascadia.MustCompile(`meta[property="og:` + property + `"]`).MatchFirst(doc); n != nil {
				return attr(n, "content")
			}
			return ""
		}
		all = append(all, sample{
			id: id, text: truth[id].Text,
			page:  Page{URL: truth[id].URL, ContentType: "text/html; charset=utf-8", Body: body},
			hints: Hints{Title: meta("title"), Summary: html.EscapeString(meta("description"))},
		})
	}
	return all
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

// score is the benchmark's measure for one page.
func score(markup, truth string) (precision, recall float64) {
	doc, _ := html.Parse(strings.NewReader(markup)) // it is shallow
	got, extracted := shingles(textOf(doc))
	want, wanted := shingles(truth)
	shared := 0
	for shingle, n := range got {
		shared += min(n, want[shingle])
	}
	return float64(shared) / float64(max(extracted, 1)), float64(shared) / float64(max(wanted, 1))
}

func TestF1OnRealPages(t *testing.T) {
	if testing.Short() {
		t.Skip("the real pages take a while")
	}
	// The rules for text were written with only the even pages in view.
	var halves [2]struct{ precision, recall, pages float64 }
	pictures := 0
	for i, s := range samples(t) {
		article, err := Extract(s.page, s.hints)
		if err != nil {
			t.Logf("%s: %v", s.id, err)
			article = s.hints.Summary // as a reader would get
		}
		precision, recall := score(article, s.text)
		halves[i%2].precision += precision
		halves[i%2].recall += recall
		halves[i%2].pages++
		pictures += strings.Count(article, "<img ")
	}
	f1 := func(precision, recall, pages float64) float64 {
		return 2 * precision * recall / (precision + recall) / pages
	}
	even, odd := halves[0], halves[1]
	all := f1(even.precision+odd.precision, even.recall+odd.recall, even.pages+odd.pages)
	t.Logf("F1 %.4f (even pages %.4f, odd %.4f), with %d pictures", all, f1(even.precision, even.recall, even.pages), f1(odd.precision, odd.recall, odd.pages), pictures)
	if all < 0.955 {
		t.Errorf("F1 is %.4f, want at least 0.955", all)
	}
}

func BenchmarkRealPages(b *testing.B) {
	all := samples(b)
	b.ReportAllocs()
	for b.Loop() {
		for _, s := range all {
			_, _ = Extract(s.page, s.hints) // a refusal costs as much
		}
	}
	b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N*len(all)), "ms/page")
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
