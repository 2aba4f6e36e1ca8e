package listing

import (
	"context"
	"slices"
	"strings"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/internal/engine"
)

// FolderJoint parts the names in a folder's path. Its spaces let a name hold a slash.
const FolderJoint = " / "

// servedAt comes before the id in a feed's address here.
const servedAt = "/f/"

// A Search finds the feeds that meet all its parts. An empty part is met by all.
type Search struct {
	Words  []string // folded
	Host   string
	Folder string // the feed is in it, or under it
}

// Finds reports whether the search finds a card's feed.
func (s *Search) Finds(c *Card) bool {
	inFolder := func(folder []string) bool {
		return strings.HasPrefix(strings.Join(folder, FolderJoint)+FolderJoint, s.Folder+FolderJoint)
	}
	if (s.Host != "" && c.Host != s.Host) || (s.Folder != "" && !slices.ContainsFunc(c.Folders, inFolder)) {
		return false
	}
	return !slices.ContainsFunc(s.Words, func(word string) bool {
		// The log names a feed by the start of its id, and a reader by its address here.
		names := func(id string) bool {
			return (len(word) >= len(feeds.LogID(id)) && strings.HasPrefix(id, word)) || strings.HasSuffix(word, servedAt+id)
		}
		return !strings.Contains(c.Text, word) && !names(c.ID) && !slices.ContainsFunc(c.Merged, names)
	})
}

// clues returns texts that stand, letter for letter, in the row of each feed that is found.
func (s *Search) clues() (clues [][]byte) {
	for _, text := range slices.Concat(s.Words, []string{s.Host}, strings.Split(s.Folder, FolderJoint)) {
		if at := strings.LastIndex(text, servedAt); at >= 0 {
			text = text[at+len(servedAt):]
		}
		if text != "" {
			clues = append(clues, []byte(text))
		}
	}
	return clues
}

// FindCards visits the cards that a search finds. Visit must not use the store.
// It passes over every card, but decodes only those that have the search's texts in their bytes.
func (x *Index) FindCards(ctx context.Context, search *Search, visit func(*Card)) error {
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
			card, err := readCard(r, row)
			if err != nil && !db.Missing(err) {
				return none, err
			} else if err == nil && search.Finds(card) {
				visit(card)
			}
		}
		return none, nil
	})
	return err
}

// readCard takes a damaged card from its feed.
func readCard(r db.Reader, row engine.Record) (*Card, error) {
	if card, err := cards.Decode(r, row); err == nil {
		card.locate(row.Key)
		return &card, nil
	}
	feed, err := catalog.Get(r, idIn(row.Key))
	return CardOf(&feed), err
}
