package listing

import (
	"math"
	"strings"
	"sync"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"feedweir/store/internal/engine"
)

const (
	// idMark comes before the id in a row's key. It sorts before all else, so "A" precedes "A b".
	idMark = "\x00\x00\x00"
	// maxSortKey tells titles apart by about their first sixty letters.
	maxSortKey = 120
)

type collator struct {
	*collate.Collator
	buffer collate.Buffer
}

var collators = sync.Pool{New: func() any {
	return &collator{Collator: collate.New(language.Und, collate.Loose, collate.Numeric)}
}}

// SortKey returns bytes that put titles in the order of a dictionary: "Émile"
// before "Zebra", and "Part 2" before "Part 10".
func SortKey(title string) string {
	c := collators.Get().(*collator)
	defer collators.Put(c)
	c.buffer.Reset()
	key := c.KeyFromString(&c.buffer, title[:min(len(title), 4*maxSortKey)])
	return string(key[:min(len(key), maxSortKey)])
}

func newestFirst(micros int64) string { return engine.NumberKey(uint64(math.MaxInt64 - micros)) }

func idIn(row string) string { return row[strings.LastIndexByte(row, 0)+1:] }
