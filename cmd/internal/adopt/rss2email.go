package adopt

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mmcdole/gofeed"
)

// rss2email has an INI section for each feed. What it has sent is kept under the section's name.
type rss2email struct {
	files  editor
	config string
}

func openRSS2Email(where Location, files editor) (*rss2email, error) {
	usual := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), inHome(".config")), "rss2email.cfg")
	config, err := locate(where.From, "rss2email.cfg", usual)
	return &rss2email{files, config}, err
}

func (r *rss2email) journalPath() string { return r.config + ".feedweir" }

// An iniSection has options by their lower-case names.
type iniSection struct {
	name    string
	options map[string]word
}

var (
	iniHeader = regexp.MustCompile(`^\s*\[(.+)\]`)
	iniOption = regexp.MustCompile(`^\s*([^=:]*?)\s*[=:][ \t]*(.*?)\s*$`)
)

// parseINI reads what Python's configparser does. Of a value on several lines it keeps the first that is not empty.
func parseINI(text string) (sections []iniSection) {
	var option string
	var offset, optionIndent int
	for line := range strings.Lines(text) {
		start := offset
		offset += len(line)
		content := strings.TrimSpace(line)
		if content == "" || content[0] == '#' || content[0] == ';' {
			continue
		}
		indent := strings.Index(line, content)
		if option != "" && indent > optionIndent {
			if options := sections[len(sections)-1].options; options[option].value == "" {
				options[option] = iniValue(text, start+indent, start+indent+len(content))
			}
		} else if header := iniHeader.FindStringSubmatch(line); header != nil {
			sections = append(sections, iniSection{header[1], map[string]word{}})
			option = ""
		} else if at := iniOption.FindStringSubmatchIndex(line); at != nil && len(sections) > 0 {
			option = strings.ToLower(line[at[2]:at[3]])
			optionIndent = indent
			sections[len(sections)-1].options[option] = iniValue(text, start+at[4], start+at[5])
		}
	}
	return sections
}

func iniValue(text string, start, end int) word {
	raw := strings.TrimSpace(text[start:end]) // as in Python, a no-break space too
	start += strings.Index(text[start:end], raw)
	return word{start, start + len(raw), strings.ReplaceAll(raw, "$$", "$"), strings.Contains(strings.ReplaceAll(raw, "$$", ""), "$")}
}

func iniEscape(value string) string { return strings.ReplaceAll(value, "$", "$$") }

func (r *rss2email) feeds(context.Context) (feeds []feed, _ error) {
	text, err := readText(r.config)
	sections := parseINI(text)
	var defaults iniSection
	if i := slices.IndexFunc(sections, func(s iniSection) bool { return s.name == "DEFAULT" }); i >= 0 {
		defaults = sections[i]
	}
	for _, section := range sections {
		name, isFeed := strings.CutPrefix(section.name, "feed.")
		if !isFeed {
			continue
		}
		isOn := func(option, unset string) bool {
			value := cmp.Or(section.options[option].value, defaults.options[option].value, unset)
			return slices.Contains([]string{"1", "yes", "true", "on"}, strings.ToLower(value))
		}
		f := feed{id: name, url: section.options["url"].value, settings: settings{Title: name}}
		f.byLink = isOn("trust-link", "no")
		f.byText = isOn("reply-changes", "no") || (!f.byLink && !isOn("trust-guid", "yes"))
		switch {
		case section.options["url"].computed:
			f.stays = "its URL is made from other settings"
		case !isOn("active", "yes"):
			f.stays = "it is paused"
		case section.options["proxy"].value != "":
			f.stays = "it is fetched through a proxy of its own"
		}
		feeds = append(feeds, f)
	}
	return feeds, err
}

var htmlReference = regexp.MustCompile(`(?i)\s(?:href|src|cite|poster)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))`)

// postID follows feedparser, which resolves ids and the links in a post's text. Without an
// id, rss2email hashes the text, in which only the links can differ through feedweir.
func (*rss2email) postID(f feed, base string, post *gofeed.Item) string {
	id := post.GUID
	if f.byLink {
		id = cmp.Or(post.Link, id)
	}
	parts := []string{resolve(base, id)}
	if id == "" || f.byText {
		text := cmp.Or(post.Content, post.Description)
		if text == "" {
			parts = append(parts, resolve(base, post.Link))
		}
		parts = append(parts, post.Title)
		for _, match := range htmlReference.FindAllStringSubmatch(text, -1) {
			parts = append(parts, resolve(base, html.UnescapeString(match[1]+match[2]+match[3])))
		}
	}
	return strings.Join(parts, " ")
}

// lock takes the lock that r2e waits for. A run writes the whole configuration back as it ends.
func (*rss2email) lock() (unlock func(), _ error) {
	dir := cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), "/tmp/rss2email-"+strconv.Itoa(os.Getuid()))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := lockFile(filepath.Join(dir, "rss2email.lock"))
	if err != nil {
		return nil, err
	}
	return func() { _ = file.Close() }, nil
}

func (r *rss2email) try(ctx context.Context, _ feed, address string) error {
	return inScratch(func(dir string) error {
		// It saves to the last configuration that it is given.
		config := filepath.Join(dir, "config")
		section := "[feed.feedweir-trial]\nactive = True\nto = nobody@localhost\nurl = " + iniEscape(address) + "\n"
		if err := os.WriteFile(config, []byte(section), 0o600); err != nil {
			return err
		}
		data := filepath.Join(dir, "data.json")
		command := exec.CommandContext(ctx, "r2e", "--config", r.config, "--config", config, "--data", data, "run", "--no-send", "feedweir-trial")
		command.Env = append(os.Environ(), "XDG_RUNTIME_DIR="+dir)
		_, log, err := output(command, "")
		if err != nil {
			return err
		}
		// It exits with 0 whatever happens to a feed, but has an ETag only from one that it read.
		content, err := os.ReadFile(data)
		if err != nil {
			return err
		}
		var state struct{ Feeds []struct{ ETag string } }
		if err := json.Unmarshal(content, &state); err != nil {
			return fmt.Errorf("read what r2e saved: %w", err)
		}
		if !slices.ContainsFunc(state.Feeds, func(f struct{ ETag string }) bool { return f.ETag != "" }) {
			return fmt.Errorf("%s; check proxy in %s, and no_proxy in the environment", lastLine(log), r.config)
		}
		return nil
	})
}

func (r *rss2email) move(_ context.Context, moves []move) error {
	bySection := map[string]move{}
	for _, m := range moves {
		bySection["feed."+m.id] = m
	}
	return r.files.edit(r.config, func(text string) string {
		for _, section := range slices.Backward(parseINI(text)) {
			if m, ok := bySection[section.name]; ok && section.options["url"].value == m.url {
				text = section.options["url"].replace(text, iniEscape(m.to))
			}
		}
		return text
	})
}
