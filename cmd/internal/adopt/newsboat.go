package adopt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// newsboat names a feed by its URL: in the urls file, in cache.db, and in some settings.
type newsboat struct {
	literalIDs
	files       editor
	urls, cache string
	configs     []string // the main one first, then those that it includes
}

func openNewsboat(where Location, files editor) (*newsboat, error) {
	configDir := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), inHome(".config")), "newsboat")
	dataDir := filepath.Join(cmp.Or(os.Getenv("XDG_DATA_HOME"), inHome(".local/share")), "newsboat")
	if !exists(configDir) {
		configDir = inHome(".newsboat")
		dataDir = configDir
	}
	urls, err := locate(where.From, "urls", filepath.Join(configDir, "urls"))
	if err != nil {
		return nil, err
	}
	n := &newsboat{files: files, urls: urls, cache: filepath.Join(dataDir, "cache.db")}
	if dir := filepath.Dir(urls); dir != configDir {
		n.cache = firstExisting(filepath.Join(dir, "cache.db"), n.cache)
		configDir = filepath.Dir(firstExisting(filepath.Join(dir, "config"), filepath.Join(configDir, "config")))
	}
	if config := filepath.Join(configDir, "config"); exists(config) {
		if err := n.readConfig(config); err != nil {
			return nil, err
		}
	}
	if where.Cache != "" {
		n.cache = where.Cache
		if _, err := os.Stat(n.cache); err != nil {
			return nil, err
		}
	}
	n.cache, err = filepath.Abs(n.cache)
	return n, err
}

func (n *newsboat) readConfig(path string) error {
	if slices.Contains(n.configs, path) {
		return nil
	}
	n.configs = append(n.configs, path)
	text, err := readText(path)
	if err != nil {
		return err
	}
	for line := range strings.Lines(text) {
		words := newsboatWords(line)
		if len(words) < 2 {
			continue
		}
		value := words[1].value
		if rest, ok := strings.CutPrefix(value, "~/"); ok {
			value = inHome(rest)
		}
		switch words[0].value {
		case "cache-file":
			n.cache = value
		case "urls-source":
			if value != "local" {
				return fmt.Errorf("its urls-source is %q, so its feeds are not in the urls file: adopt that reader instead", value)
			}
		case "include":
			if !filepath.IsAbs(value) {
				value = filepath.Join(filepath.Dir(path), value)
			}
			if err := n.readConfig(value); err != nil {
				return err
			}
		}
	}
	return nil
}

var (
	newsboatToken  = regexp.MustCompile(`"(?:\\.|[^"\\\n])*"?|[^ \t\r\n]+`)
	newsboatEscape = regexp.MustCompile(`\\(["\\])`)
	// rssurlTest matches a filter's comparison with a feed's URL, which is itself inside quotes.
	rssurlTest = regexp.MustCompile(`(\brssurl\s*(?:==?|!=)\s*\\*")([^"\\]+)`)
)

// newsboatWords splits a line up to its comment.
func newsboatWords(line string) (words []word) {
	for _, at := range newsboatToken.FindAllStringIndex(line, -1) {
		value := line[at[0]:at[1]]
		if value[0] == '#' {
			break
		}
		if value[0] == '"' {
			value = newsboatEscape.ReplaceAllString(strings.TrimSuffix(value[1:], `"`), "$1")
		}
		words = append(words, word{start: at[0], end: at[1], value: value})
	}
	return words
}

func newsboatQuote(s string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(s) + `"`
}

func (n *newsboat) journalPath() string { return n.urls + ".feedweir" }

func (n *newsboat) feeds(context.Context) (feeds []feed, _ error) {
	text, err := readText(n.urls)
	for line := range strings.Lines(text) {
		words := newsboatWords(line)
		if len(words) == 0 {
			continue
		}
		f := feed{url: words[0].value}
		for _, tag := range words[1:] {
			if title, ok := strings.CutPrefix(tag.value, "~"); ok {
				f.settings.Title = title
			} else if !strings.HasPrefix(tag.value, "!") {
				f.settings.Folders = append(f.settings.Folders, folder(tag.value)...)
			}
		}
		feeds = append(feeds, f)
	}
	return feeds, err
}

func (n *newsboat) lock() (unlock func(), _ error) {
	file, err := lockFile(n.cache + ".lock")
	if errors.Is(err, os.ErrNotExist) {
		return func() {}, nil // it has never run
	} else if err != nil {
		return nil, err
	}
	return func() { _ = errors.Join(os.Remove(file.Name()), file.Close()) }, nil
}

func (n *newsboat) try(ctx context.Context, _ feed, address string) error {
	return inScratch(func(dir string) error {
		errorLog := filepath.Join(dir, "errors")
		config := "podcast-auto-enqueue no\nnotify-program \"\"\nerror-log " + newsboatQuote(errorLog) + "\n"
		if len(n.configs) > 0 {
			config = "include " + newsboatQuote(n.configs[0]) + "\n" + config
		}
		err := errors.Join(
			os.WriteFile(filepath.Join(dir, "config"), []byte(config), 0o600),
			os.WriteFile(filepath.Join(dir, "urls"), []byte(newsboatQuote(address)+"\n"), 0o600))
		if err != nil {
			return err
		}
		command := exec.CommandContext(ctx, "newsboat", "-u", filepath.Join(dir, "urls"), "-C", filepath.Join(dir, "config"), "-c", filepath.Join(dir, "cache.db"), "-x", "reload")
		if _, _, err := output(command, ""); err != nil {
			return err
		}
		// It exits with 0 whatever happens to a feed.
		if log, _ := os.ReadFile(errorLog); strings.Contains(string(log), address) {
			return fmt.Errorf("%s; check use-proxy in its config, and no_proxy in the environment", lastLine(string(log)))
		}
		return nil
	})
}

// movingMark ends a hidden feed's line that is in the urls file only during a move.
const movingMark = " ! # feedweir adopt is moving this feed\n"

// move has two files to change, and newsboat deletes the entries of any URL that
// it does not list. So both URLs are listed while the cache changes: after a kill
// nothing is deleted, and the next run in either direction joins the two.
func (n *newsboat) move(ctx context.Context, moves []move) error {
	to := map[string]string{}
	var both, statements strings.Builder
	for _, m := range moves {
		to[m.url] = m.to
		both.WriteString(newsboatQuote(m.to) + movingMark)
		fmt.Fprintf(&statements, `UPDATE OR REPLACE rss_feed SET rssurl = %[2]s, lastmodified = 0, etag = '' WHERE rssurl = %[1]s;
			UPDATE rss_item SET feedurl = %[2]s WHERE feedurl = %[1]s;`+"\n", sqlText(m.url), sqlText(m.to))
	}
	if exists(n.cache) {
		if err := n.files.edit(n.urls, func(text string) string { return both.String() + text }); err != nil {
			return err
		}
		if err := n.files.update(ctx, n.cache, statements.String()); err != nil {
			return errors.Join(err, n.files.edit(n.urls, func(text string) string { return strings.TrimPrefix(text, both.String()) }))
		}
	}
	for _, config := range n.configs {
		if err := n.files.edit(config, func(text string) string { return moveNewsboatConfig(text, to) }); err != nil {
			return err
		}
	}
	return n.files.edit(n.urls, func(text string) string { return moveNewsboatURLs(text, to) })
}

func moveNewsboatURLs(text string, to map[string]string) string {
	moving := map[string]bool{}
	for from, to := range to {
		moving[newsboatQuote(from)+movingMark] = true
		moving[newsboatQuote(to)+movingMark] = true
	}
	var edited strings.Builder
	for line := range strings.Lines(text) {
		if words := newsboatWords(line); len(words) > 0 && !moving[line] {
			edited.WriteString(moveNewsboatWords(line, words[:1], to))
		} else if !moving[line] {
			edited.WriteString(line)
		}
	}
	return edited.String()
}

func moveNewsboatConfig(text string, to map[string]string) string {
	var edited strings.Builder
	continued := false
	namesFeeds := false
	for line := range strings.Lines(text) {
		words := newsboatWords(line)
		if !continued {
			namesFeeds = len(words) > 0 && slices.Contains([]string{"always-download", "ignore-article", "reset-unread-on-update"}, words[0].value)
		}
		continued = strings.HasSuffix(strings.TrimRight(line, "\r\n"), `\`)
		if namesFeeds {
			edited.WriteString(moveNewsboatWords(line, words, to))
		} else {
			edited.WriteString(moveFilters(line, words, to))
		}
	}
	return edited.String()
}

// moveNewsboatWords replaces the words that are a moved URL, and the URLs in filters among the others.
func moveNewsboatWords(line string, words []word, to map[string]string) string {
	for _, w := range slices.Backward(words) {
		address, moved := to[w.value]
		if !moved {
			line = moveFilters(line, []word{w}, to)
			continue
		}
		if line[w.start] == '"' || strings.ContainsAny(address, " \t") {
			address = newsboatQuote(address)
		}
		line = w.replace(line, address)
	}
	return line
}

func moveFilters(line string, words []word, to map[string]string) string {
	for _, w := range slices.Backward(words) {
		line = w.replace(line, rssurlTest.ReplaceAllStringFunc(line[w.start:w.end], func(test string) string {
			parts := rssurlTest.FindStringSubmatch(test)
			return parts[1] + cmp.Or(to[parts[2]], parts[2])
		}))
	}
	return line
}
