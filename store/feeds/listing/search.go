package listing

import (
	"context"
	"errors"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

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
	if s.Host != "" {
		clues = append(clues, []byte(s.Host))
	}
	for _, word := range plainWord.FindAllString(strings.Join(feeds.ParseFolder(s.Folder), " "), -1) {
		clues = append(clues, []byte(word))
	}
	return clues
}

// Find visits the items that a search finds, in no order. Visit must not use the store.
// It passes over every item, but decodes only those that have the search's texts in their bytes.
func (x *Index) Find(ctx context.Context, search *Search, visit func(*Item)) error {
	_, err := db.View(ctx, x.db, func(r db.Reader) (none struct{}, _ error) {
		if _, err := countStates(r); err != nil {
			return none, err
		}
		f := finder{reader: r, search: search, visit: visit}
		if err := f.scan(); err != nil {
			return none, err
		}
		return none, f.visitDamaged()
	})
	return err
}

// A finder decodes items on all cores, as that takes longer than reading them.
type finder struct {
	reader db.Reader
	search *Search

	mu      sync.Mutex
	visit   func(*Item)
	damaged []string // ids
}

func (f *finder) scan() error {
	const batchSize = 512
	clues := f.search.clues()
	lacksClue := func(key, value []byte) bool {
		return slices.ContainsFunc(clues, func(clue []byte) bool { return db.Lacks(key, value, clue) })
	}
	var workers errgroup.Group
	workers.SetLimit(2 * runtime.GOMAXPROCS(0))
	var batch []engine.Record
	for row, err := range f.reader.Scan(engine.Listing, engine.Range{Prefix: titleIndex, Unwanted: lacksClue}) {
		if err != nil {
			return errors.Join(err, workers.Wait())
		}
		batch = append(batch, row)
		if full := batch; len(full) == batchSize {
			workers.Go(func() error {
				f.decode(full)
				return nil
			})
			batch = make([]engine.Record, 0, batchSize)
		}
	}
	f.decode(batch)
	return workers.Wait()
}

func (f *finder) decode(rows []engine.Record) {
	found := make([]Item, 0, len(rows))
	var damaged []string
	for _, row := range rows {
		item, err := items.Decode(f.reader, row)
		item.locate(row.Key)
		if err != nil {
			damaged = append(damaged, item.ID)
		} else if f.search.Finds(&item) {
			found = append(found, item)
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.damaged = append(f.damaged, damaged...)
	for i := range found {
		f.visit(&found[i])
	}
}

// visitDamaged takes damaged items from their feeds.
func (f *finder) visitDamaged() error {
	for _, id := range f.damaged {
		feed, err := db.OrNil(catalog.Get(f.reader, id))
		if err != nil {
			return err
		}
		if feed != nil && f.search.Finds(ItemOf(feed)) {
			f.visit(ItemOf(feed))
		}
	}
	return nil
}
