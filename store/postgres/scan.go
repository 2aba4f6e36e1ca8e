package postgres

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"feedweir/store/internal/engine"
)

// A scan fetches pages, so that its memory is bounded and the connection is
// free for other reads between two records. Without a limit it starts small,
// as it may be left early.
const (
	firstPage = 16
	fullPage  = 1024
	pageBytes = 4 << 20 // a page ends with the value that passes this
)

func (t *transaction) Scan(table engine.Table, r engine.Range) iter.Seq2[engine.Record, error] {
	return func(yield func(engine.Record, error) bool) {
		rest := spanOf(r)
		wanted := cmp.Or(r.Limit, math.MaxInt)
		for size := cmp.Or(r.Limit, firstPage); wanted > 0; size *= 4 {
			size = min(size, wanted, fullPage)
			page, more, err := t.page(table, rest, size)
			if err != nil {
				yield(engine.Record{}, err)
				return
			}
			for _, record := range page {
				if r.Unwanted != nil && r.Unwanted([]byte(record.Key), record.Value) {
					continue
				}
				wanted--
				if !yield(record, nil) {
					return
				}
			}
			if !more {
				return
			}
			rest.pass(page[len(page)-1].Key)
		}
	}
}

// A span is the keys from low up to, but without, high.
type span struct {
	low, high string
	reverse   bool
}

func spanOf(r engine.Range) span {
	s := span{low: r.Prefix, high: r.Prefix + strings.Repeat("\xff", engine.MaxKeySize+1), reverse: r.Reverse}
	// A short bound is cheaper, and all but a prefix of 0xff bytes have one.
	if last := len(r.Prefix) - 1; last >= 0 && r.Prefix[last] < 0xff {
		s.high = r.Prefix[:last] + string([]byte{r.Prefix[last] + 1})
	}
	if !r.Reverse {
		s.low = max(s.low, r.From)
	} else if r.From != "" {
		s.high = min(s.high, r.From+"\x00")
	}
	return s
}

// pass leaves out a key and all that come before it in the span's direction.
func (s *span) pass(key string) {
	if s.reverse {
		s.high = key
	} else {
		s.low = key + "\x00"
	}
}

// page returns the first records of a span, and whether more may follow. If so, it returns at least one.
func (t *transaction) page(table engine.Table, s span, size int) (page []engine.Record, more bool, err error) {
	order := " ORDER BY key"
	if s.reverse {
		order += " DESC"
	}
	// The server knows a value's length without loading it. Those past the budget come as NULL.
	page, err = t.query(table, `
		SELECT key, due, CASE WHEN sum(length(value)) OVER (`+order+` ROWS UNBOUNDED PRECEDING) - length(value) < $4 THEN value END
		FROM (SELECT key, due, value FROM `+t.relation(table)+` WHERE key >= $1 AND key < $2`+order+` LIMIT $3) AS page`+order,
		bytea(s.low), bytea(s.high), size, pageBytes)
	if cut := slices.IndexFunc(page, func(r engine.Record) bool { return r.Value == nil }); cut >= 0 {
		return page[:cut], true, err
	}
	return page, len(page) == size, err
}

func (t *transaction) FirstKeys(table engine.Table, ranges []engine.Range) ([]string, error) {
	if len(ranges) == 0 {
		return nil, t.failure
	}
	var lows, highs []string
	for _, r := range ranges {
		s := spanOf(r)
		lows = append(lows, s.low)
		highs = append(highs, s.high)
	}
	var found [][]byte
	t.queue(`
		SELECT (SELECT key FROM `+t.relation(table)+` WHERE key >= low AND key < high ORDER BY key LIMIT 1)
		FROM unnest($1::bytea[], $2::bytea[]) WITH ORDINALITY AS span (low, high, number) ORDER BY number`,
		byteas(lows), byteas(highs)).Query(func(rows pgx.Rows) (err error) {
		found, err = pgx.CollectRows(rows, pgx.RowTo[[]byte])
		return err
	})
	if err := t.exchange(0); err != nil {
		return nil, err
	}
	keys := make([]string, len(found))
	for i, key := range found {
		keys[i] = string(key)
	}
	return keys, nil
}
