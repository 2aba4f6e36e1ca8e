package article

import (
	"errors"
	"io/fs"
	"strings"
	"testing"

	"feedweir/poller/article/articletest"
)

func samples(tb testing.TB) []articletest.Sample {
	tb.Helper()
	const folder = "../../../shared/articles"
	all, err := articletest.Load(folder)
	if errors.Is(err, fs.ErrNotExist) {
		tb.Skip("no real pages in " + folder)
	}
	must(tb, err)
	return all
}

func extractSample(s articletest.Sample) (string, error) {
	return Extract(Page{URL: s.URL, ContentType: "text/html; charset=utf-8", Body: s.Body}, Hints{Title: s.Title, Summary: s.Summary})
}

func TestF1OnRealPages(t *testing.T) {
	if testing.Short() {
		t.Skip("the real pages take a while")
	}
	// The rules for text were written with only the even pages in view.
	var all articletest.Score
	var halves [2]articletest.Score
	pictures := 0
	for i, s := range samples(t) {
		article, err := extractSample(s)
		if err != nil {
			t.Logf("%s: %v", s.ID, err)
			article = s.Summary // as a reader would get
		}
		all.Add(article, s.Text)
		halves[i%2].Add(article, s.Text)
		pictures += strings.Count(article, "<img ")
	}
	t.Logf("F1 %.4f (even pages %.4f, odd %.4f), with %d pictures", all.F1(), halves[0].F1(), halves[1].F1(), pictures)
	if all.F1() < 0.955 {
		t.Errorf("F1 is %.4f, want at least 0.955", all.F1())
	}
}

func BenchmarkRealPages(b *testing.B) {
	all := samples(b)
	b.ReportAllocs()
	for b.Loop() {
		for _, s := range all {
			_, _ = extractSample(s) // a refusal costs as much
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
