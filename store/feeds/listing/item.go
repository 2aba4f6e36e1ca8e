package listing

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"feedweir/store/feeds"
)

// An Item is what a list needs to find a feed and put it in order. It is a
// tenth of the feed's record, and stays as it is through a poll that finds nothing.
type Item struct {
	ID    string      `cbor:"-"`
	State feeds.State `cbor:"-"` // or StateStray
	Order string      `cbor:"-"` // the SortKey of its title

	// Text has its titles and its addresses, past ones too, each folded and between line breaks.
	Text    string     `cbor:"1,keyasint"`
	Host    string     `cbor:"2,keyasint"`
	Folders [][]string `cbor:"3,keyasint,omitempty"`
	Merged  []string   `cbor:"4,keyasint,omitempty"`
	Readers int        `cbor:"5,keyasint,omitempty"`
	// Times are Unix microseconds, and zero for never.
	Added      int64 `cbor:"6,keyasint"`
	LastNew    int64 `cbor:"7,keyasint,omitempty"`
	TurnedOver int64 `cbor:"8,keyasint,omitempty"`
}

// ItemOf returns the item of a feed that is neither a view nor merged.
func ItemOf(feed *feeds.Feed) *Item {
	f := factsOf(feed)
	item := f.item()
	item.ID = feed.ID
	item.State = f.state
	item.Order = SortKey(f.title)
	return &item
}

func (f *facts) item() Item {
	return Item{
		Text: "\n" + Fold(strings.Join(f.names, "\n")) + "\n", Host: f.host, Folders: f.folders, Merged: f.merged,
		Readers: f.readers, Added: f.added, LastNew: f.lastNew, TurnedOver: f.turnedOver,
	}
}

// locate fills in what the key of a row of titleIndex says.
func (item *Item) locate(row string) {
	state, rest, _ := strings.Cut(row[len(titleIndex):], "/")
	item.ID = idIn(rest)
	item.State = feeds.State(state)
	item.Order = strings.TrimSuffix(rest[:len(rest)-len(item.ID)], idMark)
}

var plainLetters = strings.NewReplacer("ø", "o", "ł", "l", "đ", "d", "ı", "i", "æ", "ae", "œ", "oe", "’", "'")

// Fold takes case and accents out of a text, so that "emile" finds "Émile". Items are stored folded.
func Fold(text string) string {
	if !strings.ContainsFunc(text, func(c rune) bool { return c >= utf8.RuneSelf }) {
		return strings.ToLower(text)
	}
	return plainLetters.Replace(strings.Map(func(c rune) rune {
		if unicode.Is(unicode.Mn, c) {
			return -1
		}
		return c
	}, norm.NFKD.String(cases.Fold().String(text))))
}
