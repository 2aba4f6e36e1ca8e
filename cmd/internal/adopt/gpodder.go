package adopt

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/mmcdole/gofeed"
)

// gPodder is changed in its database. "gpo rewrite" would change the URL
// alone, and gPodder stores relative guids resolved against it.
type gPodder struct {
	files    editor
	database string
	config   struct {
		MyGPO   struct{ Enabled bool }
		Network json.RawMessage
	}
}

func openGPodder(where Location, files editor) (*gPodder, error) {
	home := cmp.Or(os.Getenv("GPODDER_HOME"), firstExisting(inHome("Library/Application Support/gPodder"), inHome("Documents/gPodder"), inHome("gPodder")))
	database, err := locate(where.From, "Database", filepath.Join(home, "Database"))
	if err != nil {
		return nil, err
	}
	g := &gPodder{files: files, database: database}
	// gPodder too takes the defaults if it cannot read its settings.
	if content, err := os.ReadFile(filepath.Join(filepath.Dir(database), "Settings.json")); err == nil {
		_ = json.Unmarshal(content, &g.config)
	}
	return g, nil
}

func (g *gPodder) journalPath() string { return g.database + ".feedweir" }

var gPodderSites = regexp.MustCompile(`(?i)^https?://([^/]*\.)?(youtube|vimeo|soundcloud)\.com/`)

func (g *gPodder) feeds(ctx context.Context) (feeds []feed, _ error) {
	rows, err := sqlRows[struct {
		ID, Paused                              int
		URL, Title, Section, Username, Password string
	}](ctx, g.database, `SELECT id, url, title, section, auth_username AS username, auth_password AS password, pause_subscription AS paused FROM podcast`)
	for _, row := range rows {
		f := feed{id: strconv.Itoa(row.ID), url: row.URL, settings: settings{
			Title: row.Title, Folders: folder(row.Section), Username: row.Username, Password: row.Password,
		}}
		switch {
		case g.config.MyGPO.Enabled:
			f.stays = "gPodder syncs with gpodder.net, which would be told its new address"
		case row.Paused != 0:
			f.stays = "it is paused"
		case gPodderSites.MatchString(row.URL):
			f.stays = "gPodder treats its site specially, by its URL"
		}
		feeds = append(feeds, f)
	}
	return feeds, err
}

// checkPosts leaves relative guids to move.
func (*gPodder) checkPosts(_ context.Context, f feed, direct, through document) error {
	return checkRepeats(direct, through, func(_ document, post *gofeed.Item) string {
		return cmp.Or(post.GUID, resolve(gPodderBase(f, f.url), post.Link))
	})
}

// lock looks for a process that has the database open, where /proc shows that.
// gPodder takes no lock, and would write back the URLs that it has in memory.
func (g *gPodder) lock() (unlock func(), _ error) {
	database, err := filepath.EvalSymlinks(g.database)
	if err != nil {
		return nil, err
	}
	descriptors, _ := filepath.Glob("/proc/[0-9]*/fd/*") // the pattern is well formed
	for _, descriptor := range descriptors {
		if target, err := os.Readlink(descriptor); err == nil && target == database {
			return nil, errLocked
		}
	}
	return func() {}, nil
}

func (g *gPodder) try(ctx context.Context, _ feed, address string) error {
	return inScratch(func(dir string) error {
		if g.config.Network != nil {
			if err := os.WriteFile(filepath.Join(dir, "Settings.json"), fmt.Appendf(nil, `{"network": %s}`, g.config.Network), 0o600); err != nil {
				return err
			}
		}
		command := exec.CommandContext(ctx, "gpo", "subscribe", address)
		command.Env = append(os.Environ(), "GPODDER_HOME="+dir, "GPODDER_DOWNLOAD_DIR="+filepath.Join(dir, "Downloads"))
		_, log, err := output(command, "")
		if err != nil {
			return err
		}
		// It exits with 0 whatever happens.
		rows, err := sqlRows[struct{}](ctx, filepath.Join(dir, "Database"), "SELECT id FROM podcast")
		if err == nil && len(rows) == 0 {
			return errors.New(lastLine(log) + "; check its proxy, and no_proxy in the environment")
		}
		return err
	})
}

func (g *gPodder) move(ctx context.Context, moves []move) error {
	var statements strings.Builder
	for _, m := range moves {
		fmt.Fprintf(&statements, "UPDATE OR IGNORE podcast SET url = %s, http_etag = NULL, http_last_modified = NULL WHERE id = %s AND url = %s;\n", sqlText(m.to), m.id, sqlText(m.url))
		guids, err := g.movedGUIDs(ctx, m)
		if err != nil {
			return err
		}
		for from, to := range guids {
			fmt.Fprintf(&statements, "UPDATE OR IGNORE episode SET guid = %s WHERE guid = %s AND podcast_id = (SELECT id FROM podcast WHERE id = %s AND url = %s);\n",
				sqlText(to), sqlText(from), m.id, sqlText(m.to))
		}
	}
	return g.files.update(ctx, g.database, statements.String())
}

// movedGUIDs returns the stored guids that a move changes, and their new values.
func (g *gPodder) movedGUIDs(ctx context.Context, m move) (map[string]string, error) {
	from := gPodderBase(m.feed, m.url)
	to := gPodderBase(m.feed, m.to)
	var references []string
	for _, post := range m.posts {
		references = append(references, post.GUID)
	}
	if m.out {
		// There is no document, but only a relative guid can have become an address of feedweir.
		rows, err := sqlRows[struct{ GUID string }](ctx, g.database, "SELECT guid FROM episode WHERE podcast_id = "+m.id)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			references = append(references, unjoin(from, row.GUID))
		}
	}
	guids := map[string]string{}
	for _, reference := range references {
		if before, after := urljoin(from, reference), urljoin(to, reference); reference != "" && before != after {
			guids[before] = after
		}
	}
	return guids, nil
}

// gPodderBase returns the URL that gPodder parses a feed under, which has its login.
func gPodderBase(f feed, address string) string {
	if f.settings.Username == "" {
		return address
	}
	login := quote(f.settings.Username, "@")
	if f.settings.Password != "" {
		login += ":" + quote(f.settings.Password, "@:")
	}
	return strings.Replace(address, "://", "://"+login+"@", 1)
}
