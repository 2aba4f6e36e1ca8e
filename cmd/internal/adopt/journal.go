package adopt

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A journal records each move before it is made, so that it can be undone without
// the daemon. It is a file of JSON lines that only grows.
type journal struct {
	file    *os.File // nil in a dry run
	records []record
	bases   []string // feedweir's own addresses, as far as they are known
}

type record struct {
	Base string `json:"base"`
	Key  string `json:"key,omitempty"`
	ID   string `json:"id,omitempty"`
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
}

func readJournal(path string) (*journal, error) {
	content, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return parseJournal(content), nil
}

// openJournal also locks the file, which keeps a second adopt away from the reader.
func openJournal(path string) (*journal, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := lockFile(path)
	if errors.Is(err, errLocked) {
		return nil, errors.New("another feedweir adopt is at work on it")
	} else if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	j := parseJournal(content)
	j.file = file
	return j, nil
}

func parseJournal(content []byte) *journal {
	j := new(journal)
	for line := range bytes.Lines(content) {
		var r record
		// A line that a kill cut short is of a move that was never made.
		if json.Unmarshal(line, &r) == nil {
			j.records = append(j.records, r)
			j.addBase(r.Base)
		}
	}
	return j
}

func (j *journal) close() {
	if j.file != nil {
		_ = j.file.Close() // every write was synced
	}
}

func (j *journal) addBase(base string) {
	if base != "" && !slices.Contains(j.bases, base) {
		j.bases = append(j.bases, base)
	}
}

func (j *journal) append(records ...record) error {
	if len(records) == 0 {
		return nil
	}
	lines := bytes.NewBufferString("\n") // ends a line that was cut short
	encoder := json.NewEncoder(lines)
	encoder.SetEscapeHTML(false)
	for _, r := range records {
		if err := encoder.Encode(r); err != nil {
			return err
		}
	}
	if _, err := lines.WriteTo(j.file); err != nil {
		return err
	}
	j.records = append(j.records, records...)
	return j.file.Sync()
}

// key returns the newest key that was made for the reader at a feedweir, if any.
func (j *journal) key(base string) string {
	for _, r := range slices.Backward(j.records) {
		if r.Base == base && r.Key != "" {
			return r.Key
		}
	}
	return ""
}

var (
	ownPath     = regexp.MustCompile(`^(?:/f/|(?:/k/[^/]+)?/feed[/?])`)
	wrappedPath = regexp.MustCompile(`^(?:/k/[^/]+)?/feed/((?i:https?)://.+)`)
)

// original reports whether the reader gets a feed from feedweir, and returns
// the publisher's URL if that is known.
func (j *journal) original(f feed) (publisher string, adopted bool) {
	for _, base := range j.bases {
		path, ok := strings.CutPrefix(f.url, base)
		if !ok || !ownPath.MatchString(path) {
			continue
		}
		if match := wrappedPath.FindStringSubmatch(path); match != nil {
			return match[1], true
		}
		for _, r := range slices.Backward(j.records) {
			// FreshRSS replaces an address with the feed's WebSub topic, but keeps its own id.
			if r.To != "" && r.ID == f.id && (r.To == f.url || f.id != "") {
				return r.From, true
			}
		}
		return "", true
	}
	return "", false
}
