package replay

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// headerSearchLines is how far down a header may stand, below titles and notes.
const headerSearchLines = 20

// readTable calls row with the named columns of each row of a CSV file, as
// editors and spreadsheets save one. The optional columns follow, empty where
// they are absent. Errors name the file and line.
func readTable(path string, columns, optional []string, row func(fields []string) error) error {
	text, err := readText(path)
	if err != nil {
		return err
	}
	table, ok := findHeader(text, columns)
	if !ok {
		return fmt.Errorf("%s:1: no header with the columns %s", path, strings.Join(columns, ", "))
	}
	for _, column := range optional {
		table.optional = append(table.optional, position(table.header, column))
	}
	for {
		record, err := table.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			return fmt.Errorf("%s:%d: %w", path, table.linesAbove+bad.StartLine, bad.Err)
		}
		fields, err := table.pick(record)
		if fields != nil {
			err = row(fields)
		}
		if err != nil {
			line, _ := table.FieldPos(0)
			return fmt.Errorf("%s:%d: %w", path, table.linesAbove+line, err)
		}
	}
}

// readText returns UTF-8 with line feeds, from that or from UTF-16 with its mark.
func readText(path string) ([]byte, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(text, []byte("\r"), []byte("\n")), nil
}

// table reads the rows below a header.
type table struct {
	*csv.Reader
	header     []string
	wanted     []int // positions in header
	optional   []int // the same, or -1
	linesAbove int
}

// findHeader looks for the line, and the separator, that gives all the columns.
func findHeader(text []byte, columns []string) (table, bool) {
	for line := 1; line <= headerSearchLines; line++ {
		var first []byte
		first, text, _ = bytes.Cut(text, []byte("\n"))
		for _, separator := range ",;\t|" {
			header, _ := newReader(first, separator).Read() // a line that does not parse is no header
			if wanted := positions(header, columns); wanted != nil {
				return table{newReader(text, separator), header, wanted, nil, line}, true
			}
		}
	}
	return table{}, false
}

func newReader(text []byte, separator rune) *csv.Reader {
	reader := csv.NewReader(bytes.NewReader(text))
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	reader.TrimLeadingSpace = separator != '\t' // or an empty field would vanish
	return reader
}

// positions finds each column in the header, or returns nil.
func positions(header, columns []string) []int {
	var found []int
	for _, column := range columns {
		i := position(header, column)
		if i < 0 {
			return nil
		}
		found = append(found, i)
	}
	return found
}

func position(header []string, column string) int {
	return slices.IndexFunc(header, func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), column) })
}

// pick returns the wanted fields, or nil for an empty row or a repeated header.
func (t table) pick(record []string) ([]string, error) {
	if blank(record) || slices.Equal(record, t.header) {
		return nil, nil
	}
	if len(record) > len(t.header) && !blank(record[len(t.header):]) {
		return nil, fmt.Errorf("the row has %d fields and the header only %d", len(record), len(t.header))
	}
	fields := make([]string, len(t.wanted)+len(t.optional))
	for i, position := range t.wanted {
		if position >= len(record) || blank(record[position:position+1]) {
			return nil, fmt.Errorf("the %s column is empty", strings.TrimSpace(t.header[position]))
		}
		fields[i] = strings.TrimSpace(record[position])
	}
	for i, position := range t.optional {
		if position >= 0 && position < len(record) {
			fields[len(t.wanted)+i] = strings.TrimSpace(record[position])
		}
	}
	return fields, nil
}

func blank(fields []string) bool {
	return !slices.ContainsFunc(fields, func(field string) bool { return strings.TrimSpace(field) != "" })
}
