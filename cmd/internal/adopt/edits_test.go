package adopt

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

const weir = "http://weir/feed/"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contentOf(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

// moveAll moves in every feed that can be, or moves out every one that is in.
func moveAll(t testing.TB, r reader, out bool) {
	t.Helper()
	feeds, err := r.feeds(t.Context())
	must(t, err)
	var moves []move
	for _, f := range feeds {
		if publisher, in := strings.CutPrefix(f.url, weir); in && out {
			moves = append(moves, move{feed: f, to: publisher, out: true})
		} else if !out && f.stays == "" && isWebURL(f.url) {
			moves = append(moves, move{feed: f, to: weir + f.url})
		}
	}
	if len(moves) > 0 {
		must(t, r.move(t.Context(), moves))
	}
}

// In these files, ‹› is text that moving in adds. Moving out must give back the same bytes.
var editCases = map[string]map[string]string{
	"newsboat": {
		"urls": `# http://a.example/feed is a comment
‹@›http://a.example/feed news "two words" "~A title" # and so is this
	"‹@›https://b.example/?a=1&b=2" !
‹@›http://a.example/feed2
"exec:curl http://a.example/feed"
filter:./fix:http://a.example/feed
"query:A:rssurl = \"‹@›http://a.example/feed\" and link = \"http://a.example/feed\""
‹@›http://ann:secret@c.example/#top`,
		"config": `include "more"
# always-download http://a.example/feed
always-download ‹@›http://a.example/feed http://other.example/ \
	"‹@›http://a.example/feed2"
ignore-article "‹@›http://a.example/feed" "title =~ \"ads\""
ignore-article "*" "rssurl != \"‹@›http://a.example/feed2\""
bookmark-cmd http://a.example/feed
`,
		"more": "reset-unread-on-update ‹@›http://a.example/feed\n",
	},
	"sfeed": {"sfeedrc": `# feed old http://a.example/feed
fetch() {
	case "$2" in
	"‹@›http://a.example/feed") curl -k "$2";;
	esac
}
feeds() {
	feed "It's A" ‹"@http://a.example/feed" ›"http://a.example/feed" # a comment
	feed b '‹@›https://b.example/?a=1&b=2' https://b.example/base/
	feed c \
		‹@http://c.example/ ›http://c.example/
	feed d "$site/feed"; feed e gopher://e.example/
	feed f http://f.example/ "" iso-8859-1
}
`},
	"rss2email": {"rss2email.cfg": `[DEFAULT]
url = http://a.example/feed
bonus-header = X: 1
	url = http://a.example/feed

; url = http://a.example/feed
[feed.a]
URL: ‹@›http://a.example/feed  
[feed.dollar]
url=‹@›http://b.example/?$$top=5%20
[feed.folded]
url =
	‹@›http://c.example/
[feed.paused]
url = http://a.example/feed
active = False
[feed.made]
url = http://d.example/${name}
`},
}

func TestEditsChangeOnlyTheURLsAndAreUndoneExactly(t *testing.T) {
	for name, files := range editCases {
		for _, newline := range []string{"\n", "\r\n"} {
			if name == "sfeed" && newline != "\n" {
				continue // no shell runs such a script
			}
			t.Run(fmt.Sprintf("%s/%q", name, newline), func(t *testing.T) {
				dir := t.TempDir()
				t.Setenv("HOME", dir)
				t.Setenv("XDG_CONFIG_HOME", dir)
				before := map[string]string{}
				after := map[string]string{}
				for file, text := range files {
					text = strings.ReplaceAll(text, "\n", newline)
					for i, part := range strings.Split(strings.ReplaceAll(text, "›", "‹"), "‹") {
						if i%2 == 0 {
							before[file] += part
						} else {
							part = strings.ReplaceAll(part, "@", weir)
						}
						after[file] += part
					}
					must(t, os.WriteFile(filepath.Join(dir, file), []byte(before[file]), 0o640))
				}
				editor := newEditor(false, time.Now())
				r, err := open(Location{Reader: name, From: dir}, editor)
				must(t, err)
				expect := func(want map[string]string, suffix string) {
					t.Helper()
					for file := range files {
						if got := contentOf(t, filepath.Join(dir, file+suffix)); got != want[file] {
							t.Errorf("%s is:\n%s\nwant:\n%s", file+suffix, got, want[file])
						}
					}
				}
				moveAll(t, r, false)
				expect(after, "")
				moveAll(t, r, true)
				expect(before, "")
				expect(before, editor.copySuffix)
			})
		}
	}
}

func TestNewsboatsTagsAreTitlesAndFolders(t *testing.T) {
	urls := filepath.Join(t.TempDir(), "urls")
	must(t, os.WriteFile(urls, []byte(`http://a.example/ news "two words" ! "~A \"title\"" # no`), 0o600))
	feeds, err := (&newsboat{urls: urls}).feeds(t.Context())
	must(t, err)
	got := feeds[0].settings
	if got.Title != `A "title"` || !slices.EqualFunc(got.Folders, [][]string{{"news"}, {"two words"}}, slices.Equal) {
		t.Errorf("got %+v", got)
	}
}

func TestFilesAsOtherEditorsSaveThem(t *testing.T) {
	config := filepath.Join(t.TempDir(), "rss2email.cfg")
	for text, want := range map[string]string{
		"[feed.a]\nurl =\u00a0http://a.example/\n": "http://a.example/",
		"[feed.a]\rurl = http://a.example/\r":      "not plain text",
		"\xff\xfe[\x00f\x00":                       "not plain text",
	} {
		must(t, os.WriteFile(config, []byte(text), 0o600))
		feeds, err := (&rss2email{config: config}).feeds(t.Context())
		if (err != nil && !strings.Contains(err.Error(), want)) || (err == nil && (len(feeds) != 1 || feeds[0].url != want)) {
			t.Errorf("%q gives %v, %v", text, feeds, err)
		}
	}
}

func TestAnEditKeepsALinkAndAMode(t *testing.T) {
	file := filepath.Join(t.TempDir(), "dotfile")
	link := filepath.Join(t.TempDir(), "urls")
	must(t, os.WriteFile(file, []byte("old"), 0o640))
	must(t, os.Chmod(file, 0o640))
	must(t, os.Symlink(file, link))
	must(t, newEditor(false, time.Now()).edit(link, func(string) string { return "new" }))
	info, err := os.Stat(file)
	must(t, err)
	if contentOf(t, file) != "new" || contentOf(t, link) != "new" || info.Mode().Perm() != 0o640 {
		t.Errorf("the file has %q and mode %v", contentOf(t, file), info.Mode())
	}
}

// Whatever a URL holds, it stays one word of the script.
func FuzzShellRespell(f *testing.F) {
	f.Add(`"http://a/"`, "http://a/?$(x)&y='z'")
	f.Add(`http://a/\&`, "http://a/ #b")
	f.Fuzz(func(t *testing.T, script, value string) {
		for _, words := range shellCommands(script) {
			spelling := shellRespell(script, words[0], value)
			if again := shellWord(spelling+" next", 0); again.value != value || again.computed || again.end != len(spelling) {
				t.Errorf("%q is spelled %s", value, spelling)
			}
		}
	})
}

// With nothing to move, no text is changed.
func FuzzConfigurations(f *testing.F) {
	for _, files := range editCases {
		for _, text := range files {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		if moveNewsboatURLs(text, nil) != text || moveNewsboatConfig(text, nil) != text || moveSfeed(text, nil, true) != text {
			t.Error("the text has changed")
		}
		for _, section := range parseINI(text) {
			for name, w := range section.options {
				if !w.computed && w.replace(text, iniEscape(w.value)) != text {
					t.Errorf("option %q is not written back as it was", name)
				}
			}
		}
	})
}
