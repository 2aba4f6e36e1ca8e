package adopt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// sfeed's configuration is a shell script with lines "feed NAME URL [BASE] [ENCODING]".
// It keeps posts under the name, and reads the script only as an update starts.
type sfeed struct {
	noLock
	files  editor
	script string
}

func openSfeed(where Location, files editor) (*sfeed, error) {
	script, err := locate(where.From, "sfeedrc", inHome(".sfeed/sfeedrc"))
	return &sfeed{files: files, script: script}, err
}

func (s *sfeed) journalPath() string { return s.script + ".feedweir" }

func isFeedCommand(words []word) bool { return len(words) >= 3 && words[0].value == "feed" }

func (s *sfeed) feeds(context.Context) (feeds []feed, _ error) {
	script, err := readText(s.script)
	for _, words := range shellCommands(script) {
		if !isFeedCommand(words) {
			continue
		}
		f := feed{url: words[2].value, settings: settings{Title: words[1].value}}
		if len(words) > 3 {
			f.linkBase = words[3].value
		}
		if words[2].computed {
			f.stays = "the script computes its URL"
		} else if len(words) > 4 && !slices.Contains([]string{"", "utf-8"}, strings.ToLower(words[4].value)) {
			f.stays = "it has an encoding of its own, and feedweir may serve another"
		}
		feeds = append(feeds, f)
	}
	return feeds, err
}

// sfeedParse does to the file $1 what sfeed_update does, with $2 as the base.
const sfeedParse = `encoding=$(sfeed_xmlenc < "$1")
case $encoding in "" | utf-8) cat "$1" ;; *) iconv -cs -f "$encoding" -t utf-8 "$1" ;; esac | sfeed "$2"`

// checkPosts asks sfeed's own parser, as it knows a post by its id, title and link together.
func (*sfeed) checkPosts(ctx context.Context, f feed, direct, through document) error {
	return inScratch(func(dir string) error {
		var posts [2][]knownPost
		for i, d := range []document{direct, through} {
			file := filepath.Join(dir, "feed")
			if err := os.WriteFile(file, d.body, 0o600); err != nil {
				return err
			}
			lines, _, err := output(exec.CommandContext(ctx, "sh", "-c", sfeedParse, "sh", file, cmp.Or(f.linkBase, f.url)), "")
			if err != nil {
				return feedError{err}
			}
			for line := range strings.Lines(string(lines)) {
				if fields := strings.Split(line, "\t"); len(fields) > 5 {
					title, link, id := fields[1], fields[2], fields[5]
					posts[i] = append(posts[i], knownPost{cmp.Or(id, fields[0], title), id + "\t" + title + "\t" + link})
				}
			}
		}
		return compareIDs(posts[0], posts[1])
	})
}

func (s *sfeed) try(ctx context.Context, f feed, address string) error {
	return inScratch(func(dir string) error {
		script := fmt.Sprintf(". %s\nsfeedpath=%s\nfeeds() { feed %s %s; }\n",
			shellQuote(s.script), shellQuote(filepath.Join(dir, "feeds")), shellQuote(f.settings.Title), shellQuote(address))
		if err := os.WriteFile(filepath.Join(dir, "sfeedrc"), []byte(script), 0o600); err != nil {
			return err
		}
		_, log, err := output(exec.CommandContext(ctx, "sfeed_update", filepath.Join(dir, "sfeedrc")), "")
		if err == nil && strings.Contains(log, " FAIL (") {
			err = errors.New(lastLine(log)) // older versions exit with 0
		}
		if err != nil {
			return fmt.Errorf("%w; check fetch() in %s, and no_proxy in the environment", err, s.script)
		}
		return nil
	})
}

func (s *sfeed) move(_ context.Context, moves []move) error {
	to := map[string]string{}
	for _, m := range moves {
		to[m.url] = m.to
	}
	return s.files.edit(s.script, func(script string) string { return moveSfeed(script, to, !moves[0].out) })
}

// moveSfeed edits from the end, so that the positions of earlier words hold.
func moveSfeed(script string, to map[string]string, movingIn bool) string {
	for _, words := range slices.Backward(shellCommands(script)) {
		// A URL alone before ")" or "|" is a case pattern, as in a fetch() that treats one feed apart.
		if w := words[0]; len(words) == 1 && to[w.value] != "" {
			script = w.replace(script, shellRespell(script, w, to[w.value]))
		}
		if !isFeedCommand(words) || words[2].computed || to[words[2].value] == "" {
			continue
		}
		old := words[2]
		address := to[old.value]
		// The URL is the default base for links, so the publisher's stays there while the feed is adopted.
		switch base := words[min(3, len(words)-1)]; {
		case len(words) == 3 && movingIn:
			script = script[:old.end] + " " + script[old.start:]
		case base.value == "" && movingIn:
			script = base.replace(script, script[old.start:old.end])
		case len(words) == 4 && base.value == address:
			script = script[:old.end] + script[base.end:]
		case len(words) > 4 && base.value == address:
			script = base.replace(script, `""`)
		}
		script = old.replace(script, shellRespell(script, old, address))
	}
	return script
}
