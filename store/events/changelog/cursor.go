package changelog

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
)

// A Cursor is a place in the log, between two events. The zero Cursor is before
// the oldest that is kept. As text, cursors sort in the log's order.
type Cursor struct {
	record uint64 // the number of the next record to read from
	event  int    // how many of its events are behind
}

// ErrBadCursor means that a text is not one that the log gave out.
var ErrBadCursor = errors.New("not a cursor: use the id of an event, or the next of a page")

const (
	recordDigits = 12
	eventDigits  = 3
)

// placeIn names the end of a record by the start of the next, so that a cursor
// does not expire with a record that it has wholly passed.
func placeIn(record uint64, behind, events int) Cursor {
	if behind == events {
		return Cursor{record: record + 1}
	}
	return Cursor{record, behind}
}

// ParseCursor reads what String wrote.
func ParseCursor(text string) (Cursor, error) {
	number, err := strconv.ParseUint(text, 16, 64)
	c := Cursor{number >> (4 * eventDigits), int(number % (1 << (4 * eventDigits)))}
	if err != nil || c.String() != text || c.event >= eventsPerRecord || (c.record == 0 && c.event > 0) {
		return Cursor{}, ErrBadCursor
	}
	return c, nil
}

func (c Cursor) String() string {
	return fmt.Sprintf("%0*x%0*x", recordDigits, c.record, eventDigits, c.event)
}

// Compare orders cursors as the log does.
func (c Cursor) Compare(other Cursor) int {
	return cmp.Or(cmp.Compare(c.record, other.record), cmp.Compare(c.event, other.event))
}

// MarshalBinary lets a cursor be stored in a record.
func (c Cursor) MarshalBinary() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalBinary reads what MarshalBinary wrote.
func (c *Cursor) UnmarshalBinary(text []byte) (err error) {
	*c, err = ParseCursor(string(text))
	return err
}
