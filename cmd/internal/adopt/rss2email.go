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
	sent   map[string]map[string]struct{} // by feed, the ids in the data file
}

func openRSS2Email(where Location, files editor) (*rss2email, error) {
	usual := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), inHome(".config")), "rss2email.cfg")
	config, err := locate(where.From, "rss2email.cfg", usual)
	if err != nil {
		return nil, err
	}
	r := &rss2email{files: files, config: config, sent: map[string]map[string]struct{}{}}
	data := cmp.Or(where.Cache, filepath.Join(cmp.Or(os.Getenv("XDG_DATA_HOME"), inHome(".local/share")), "rss2email.json"))
	if where.Cache == "" && !exists(data) {
		return r, nil
	}
	states, err := readRSS2EmailData(data)
	for _, state := range states {
		r.sent[state.Name] = state.Seen
	}
	return r, err
}

type rss2emailState struct {
	Name, ETag string
	Seen       map[string]struct{}
}

func readRSS2EmailData(path string) ([]rss2emailState, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var data struct{ Feeds []rss2emailState }
	if err := json.Unmarshal(content, &data); err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return data.Feeds, nil
}

func (r *rss2email) journalPath() string { return r.config + ".feedweir" }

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

func (r *rss2email) checkPosts(_ context.Context, f feed, direct, through document) error {
	// After a temporary redirect it has resolved relative ids against a URL that feedweir does not tell.
	sent := r.sent[f.id]
	for _, post := range through.posts {
		_, asWritten := sent[post.GUID]
		_, resolved := sent[urljoin(through.base, post.GUID)]
		if asWritten || resolved || post.GUID == "" || hasScheme.MatchString(post.GUID) {
			continue
		}
		for id := range sent {
			if strings.HasSuffix(id, "/"+strings.TrimPrefix(post.GUID, "/")) {
				return feedErrorf("its posts could come again, as their ids are relative to an address that it redirects to")
			}
		}
	}
	return checkRepeats(direct, through, func(d document, post *gofeed.Item) string { return rss2emailID(f, d, post) })
}

// rss2emailID follows feedparser, which resolves ids and the links in a post's text. Without
// an id, rss2email hashes the text, in which only the links can differ through feedweir.
func rss2emailID(f feed, d document, post *gofeed.Item) string {
	base := d.base
	id := post.GUID
	if d.rdf {
		id = post.Link // it stands for rdf:about, which gofeed does not give
	}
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
		states, err := readRSS2EmailData(data)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(states, func(s rss2emailState) bool { return s.ETag != "" }) {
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
