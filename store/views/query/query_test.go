package query

import (
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"feedweir/store/document"
)

var episode = document.Item{
	Title:       "Ep. 12: Trust the Café’s Borrow  Checker",
	URL:         "https://example.com/shorts/abc?x=1",
	ContentHTML: `<p class="sponsored">Über <b>Go</b> and C++ in Łódź; 東京のニュース. STRASSE</p><script>hidden</script>`,
	Summary:     "A teaser",
	Authors:     []document.Author{{Name: "Émile Zola"}, {Name: "Ada"}},
	Tags:        []string{"Open Source", "news"},
	Attachments: []document.Attachment{{URL: "https://example.com/12.mp3", Seconds: 1200}},
}

// verdicts has, for each query, the term that drops the episode.
var verdicts = map[string]string{
	``: ``, `  `: ``,
	`trust go`: ``, `TRUST AND go`: ``, `rust`: `rust`, `trust rust zig`: `rust`, `tru`: `tru`, `tru*`: ``, `rus*`: `rus*`,
	`"borrow checker"`: ``, `“borrow checker”`: ``, `"checker borrow"`: `"checker borrow"`, `"borrow che"*`: ``,
	`cafe's`: ``, `CAFÉ`: ``, `uber lodz straße`: ``, `c++`: ``, `東京`: ``, `ニュー`: ``, `teaser`: ``, `12:`: ``,
	`sponsored`: `sponsored`, `hidden`: `hidden`, `-sponsored`: ``, `go -trust`: `-trust`, `NOT trust`: `NOT trust`,
	`zig OR go`: ``, `zig OR  nim`: `zig OR  nim`, `zig or go`: `zig`, `zig OR go -trust`: `-trust`, `trust zig OR go`: ``,
	`(trust zig) OR go`: ``, `(trust (go zig))`: `zig`, `-(zig OR go)`: `-(zig OR go)`, `-(zig go)`: ``,
	`title:trust`: ``, `title:go`: `title:go`, `Content:go`: ``, `content:trust`: `content:trust`, `title:(go OR trust)`: ``,
	`author:emile`: ``, `author:"zola ada"`: `author:"zola ada"`, `tag:news`: ``, `tag:"open source"`: ``, `tag:new`: `tag:new`,
	`-link:/shorts/`: `-link:/shorts/`, `link:"/shorts/"`: ``, `link:/shorts/ab`: ``, `link:ample.co`: ``, `link:https://example.com`: ``,
	`link:/shorts title:/^ep/`: ``, `link:/\/abc\?/`: ``, `link:/s[/]a/`: ``,
	`title:/^ep\.? \d+/`: ``, `title:/^\D+$/`: `title:/^\D+$/`, `(/CAFÉ|tea/)`: ``, `/(a|b) teaser$/`: ``,
	`duration:>19m`: ``, `duration:>20m`: `duration:>20m`, `duration:>=20m duration:<=20M`: ``, `duration:<20m`: `duration:<20m`,
	`has:enclosure`: ``, `-has:Enclosure`: `-has:Enclosure`,
}

func TestWhichTermDropsAnEntry(t *testing.T) {
	for text, want := range verdicts {
		q, err := Parse(text)
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := q.DroppedBy(&episode); got != want {
			t.Errorf("%s: dropped by %q, want %q", text, got, want)
		}
	}
}

func TestAnEntryWithoutAFieldMatchesNoTermOnIt(t *testing.T) {
	for _, text := range []string{"duration:<1h", "duration:>=0s", "has:enclosure", "author:/./", "tag:a", "a"} {
		if q, err := Parse(text); err != nil || q.Keeps(&document.Item{}) {
			t.Errorf("%s keeps an empty entry (error %v)", text, err)
		}
	}
}

var mistakes = []struct {
	text     string
	position int
	cause    string
}{
	{`é "open`, 3, "never closed"},
	{`a (b (c)`, 3, "never closed"},
	{`a b)`, 4, "no ( before"},
	{`a ()`, 3, "nothing in these brackets"},
	{`a OR`, 3, "needs a term after"},
	{`OR a`, 1, "missing before OR"},
	{`a OR OR b`, 6, "missing before OR"},
	{`a - b`, 3, "right before"},
	{`a titel:b`, 3, `no field "titel"`},
	{`title: a`, 7, "needs a value"},
	{`a ""`, 3, "nothing to look for"},
	{`*`, 1, "nothing to look for"},
	{`title:/a(/`, 7, "missing closing )"},
	{`title:/abc`, 7, "ends with /"},
	{`duration:20m`, 10, "such as >20m"},
	{`duration:>20`, 10, "such as >20m"},
	{`has:wings`, 5, "only enclosure"},
	{"a \xff", 3, "not UTF-8"},
	{`/a{400}/ /b{400}/`, 10, "too large"},
	{"/[" + strings.Repeat("B-𞥂", 660) + "]/", 1, "classes are too large"},
	{`/[B-\x{1E942}]/ /[B-\x{1E942}]/`, 17, "classes are too large"},
	{"/" + strings.Repeat(`\pL`, 26) + "/", 1, "classes are too large"},
	{strings.Repeat("(", 11) + "a", 11, "10 deep"},
	{strings.Repeat("a ", 101), 201, "100 terms"},
	{strings.Repeat("é", 2001), 2001, "2000 characters"},
}

func TestAMistakeGetsItsPositionAndCause(t *testing.T) {
	for _, m := range mistakes {
		var got *Error
		if _, err := Parse(m.text); !errors.As(err, &got) || got.Position != m.position || !strings.Contains(got.Cause, m.cause) {
			t.Errorf("%.40s: got %v, want %q at %d", m.text, err, m.cause, m.position)
		}
	}
}

// BenchmarkCostliestRegexps shows the time and memory of the worst queries that are accepted.
func BenchmarkCostliestRegexps(b *testing.B) {
	for name, text := range map[string]string{
		"range": `/[B-𞥂]/`, "classes": "/" + strings.Repeat(`\pL`, 25) + "/", "repeats": `/^(\pL\d){150}$/`, "scripts": `/[一-龥ぁ-んァ-ン가-힣]/`,
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Parse(text); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func FuzzParse(f *testing.F) {
	for text := range verdicts {
		f.Add(text, "Café")
	}
	for _, m := range mistakes {
		f.Add(m.text, "")
	}
	f.Fuzz(func(t *testing.T, text, title string) {
		q, err := Parse(text)
		if err != nil {
			var mistake *Error
			if !errors.As(err, &mistake) || mistake.Position < 1 || mistake.Position > utf8.RuneCountInString(text)+1 {
				t.Fatalf("the error has no position in the query: %v", err)
			}
			return
		}
		item := episode
		item.Title = title
		if term := q.DroppedBy(&item); !strings.Contains(text, term) {
			t.Fatalf("dropped by %q, which is not in the query", term)
		}
		// The brackets may take it past a limit, or close a regular expression that was a path.
		if opposite, err := Parse("-( " + text + " )"); err == nil && opposite.Keeps(&item) == q.Keeps(&item) {
			t.Fatal("the query and its negation agree")
		}
	})
}
