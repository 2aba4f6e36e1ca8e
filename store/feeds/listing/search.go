package listing

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/internal/engine"
)

// servedAt comes before the id in a feed's address here.
const servedAt = "/f/"

// A Search finds the feeds that meet all its parts. An empty part is met by all.
type Search struct {
	Words  []string // folded
	Host   string
	Folder string // as feeds.ParseFolder reads it; the feed is in it, or under it
}

// Finds reports whether the search finds an item's feed.
func (s *Search) Finds(item *Item) bool {
	if s.Host != "" && item.Host != s.Host {
		return false
	}
	if s.Folder != "" && !feeds.FiledUnder(item.Folders, [][]string{feeds.ParseFolder(s.Folder)}) {
		return false
	}
	return !slices.ContainsFunc(s.Words, func(word string) bool {
		// The log names a feed by the start of its id, with which its addresses here begin too.
		names := func(id string) bool {
			return strings.HasPrefix(word, feeds.LogID(id)) || strings.Contains(word, servedAt+feeds.LogID(id))
		}
		if word == "" {
			return true // it held only accents, and must not find every feed
		}
		return !strings.Contains(item.Text, word) && !names(item.ID) && !slices.ContainsFunc(item.Merged, names)
	})
}

var (
	idLike = regexp.MustCompile(`^[a-z0-9]{9}`)
	// plainWord matches what is the same in every spelling of a folder.
	plainWord = regexp.MustCompile(`[a-zA-Z0-9]+`)
)

// clues returns texts that stand, letter for letter, in the row of each feed that is found.
func (s *Search) clues() (clues [][]byte) {
	for _, word := range s.Words {
		if at := strings.LastIndex(word, servedAt); at >= 0 {
			word = word[at+len(servedAt):]
		}
		if idLike.MatchString(word) {
			word = feeds.LogID(word)
		}
		clues = append(clues, []byte(word))
	}
	clues = append(clues, []byte(s.Host))
	for _, word := range plainWord.FindAllString(strings.Join(feeds.ParseFolder(s.Folder), " "), -1) {
		clues = append(clues, []byte(word))
	}
	return clues
}

// Find visits the items that a search finds. Visit must not use the store.
// It passes over every item, but decodes only those that have the search's texts in their bytes.
func (x *Index) Find(ctx context.Context, search *Search, visit func(*Item)) error {
	_, err := db.View(ctx, x.db, func(r db.Reader) (none struct{}, _ error) {
		if _, err := countStates(r); err != nil {
			return none, err
		}
		clues := search.clues()
		lacksClue := func(key, value []byte) bool {
			return slices.ContainsFunc(clues, func(clue []byte) bool { return db.Lacks(key, value, clue) })
		}
		for row, err := range r.Scan(engine.Listing, engine.Range{Prefix: titleIndex, Unwanted: lacksClue}) {
			if err != nil {
				return none, err
			}
			item, err := readItem(r, row)
			if err != nil && !db.Missing(err) {
				return none, err
			} else if err == nil && search.Finds(item) {
				visit(item)
			}
		}
		return none, nil
	})
	return err
}

// readItem takes a damaged item from its feed.
func readItem(r db.Reader, row engine.Record) (*Item, error) {
	if item, err := items.Decode(r, row); err == nil {
		item.locate(row.Key)
		return &item, nil
	}
	feed, err := catalog.Get(r, idIn(row.Key))
	return ItemOf(&feed), err
}
