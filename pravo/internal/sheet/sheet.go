// Package sheet reads a CSV file as spreadsheets save it. It is pure, and knows nothing of what a column means.
//
// A cell may hold a secret, so no error quotes one.
package sheet

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
)

const (
	// MaxSize bounds a file.
	MaxSize = 8 << 20
	// MaxRows bounds those under the header that are not empty.
	MaxRows = 10_000
	// longestTitle is how many rows that are not empty are searched for the header.
	longestTitle = 100
)

// A Sheet is what stands under a header.
type Sheet struct {
	// Columns are the header's names, in lower case.
	Columns []string
	// Rows leaves out the empty ones.
	Rows []Row
}

// A Row has its cells by column, without the spaces around them. It lacks the empty ones.
type Row struct {
	// Number is the one that a spreadsheet shows beside it.
	Number int
	Cells  map[string]string
}

// Read takes for the header the first row that has all of some columns, which are given in lower case.
// What stands above that is a title.
func Read(data []byte, columns ...string) (*Sheet, error) {
	text, err := decode(data)
	if err != nil {
		return nil, err
	}
	var tops, best []record
	for _, separator := range ",;\t" {
		records := split(text, separator)
		top := records[:min(len(records), longestTitle)]
		tops = append(tops, top...)
		// A title or a note may hold the names too, between another separator. That divides few other rows.
		header := findHeader(top, columns)
		if header >= 0 && (best == nil || countWide(records[header:]) > countWide(best)) {
			best = records[header:]
		}
	}
	if best == nil {
		return nil, &NoHeaderError{columns, likeliest(tops, columns)}
	}
	return under(best[0], best[1:])
}

// findHeader returns -1 if there is none. A single cell may be a title that is only the name of a column.
func findHeader(records []record, columns []string) int {
	if i := slices.IndexFunc(records, func(r record) bool { return r.filled > 1 && r.names(columns) }); i >= 0 {
		return i
	}
	return slices.IndexFunc(records, func(r record) bool { return r.names(columns) })
}

// countWide counts the records that have several cells.
func countWide(records []record) (count int) {
	for _, r := range records {
		if len(r.cells) > 1 {
			count++
		}
	}
	return count
}

// A NoHeaderError is a file in which no row has all the columns.
type NoHeaderError struct {
	Wanted []string
	// Likeliest is the row that was most likely meant for it, in lower case. It may be nil, or no header.
	Likeliest []string
}

func (e *NoHeaderError) Error() string {
	return fmt.Sprintf("no row is a header with the columns %s, between commas, semicolons or tabs",
		strings.Join(e.Wanted, " and "))
}

// likeliest takes the first of the rows that have the most of the columns, and of those the most cells.
func likeliest(records []record, columns []string) (best []string) {
	mostFound := 0
	for _, r := range records {
		var cells []string
		found := 0
		for _, cell := range r.cells {
			if cell != "" {
				cells = append(cells, strings.ToLower(cell))
			}
			if slices.Contains(columns, strings.ToLower(cell)) {
				found++
			}
		}
		if found > mostFound || found == mostFound && len(cells) > len(best) {
			best, mostFound = cells, found
		}
	}
	return best
}

// A record is a row before its columns are known.
type record struct {
	number int
	cells  []string
	// filled counts the cells that are not empty.
	filled int
	// misquoted means that its cells could not be told apart.
	misquoted bool
}

func (r record) names(columns []string) bool {
	for _, column := range columns {
		if !slices.ContainsFunc(r.cells, func(cell string) bool { return strings.ToLower(cell) == column }) {
			return false
		}
	}
	return true
}

// split goes on after a fault, which may be in a title. It leaves out empty rows, and stops once it has too many.
func split(text string, separator rune) (records []record) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	// To the reader a tab is a space too, and it would swallow empty cells.
	reader.TrimLeadingSpace = separator != '\t'
	// A cell with several lines is still in one row.
	linesInCells := 0
	for len(records) <= longestTitle+MaxRows {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if fault, ok := errors.AsType[*csv.ParseError](err); ok {
			records = append(records, record{number: fault.StartLine - linesInCells, misquoted: true})
			continue
		}
		line, _ := reader.FieldPos(0)
		r := record{number: line - linesInCells, cells: cells}
		for i, cell := range cells {
			linesInCells += strings.Count(cell, "\n")
			cells[i] = strings.TrimFunc(cell, isBlank)
			if cells[i] != "" {
				r.filled++
			}
		}
		if r.filled > 0 {
			records = append(records, r)
		}
	}
	return records
}

// isBlank includes what has no width, which comes along when text is copied from a web page.
func isBlank(c rune) bool { return unicode.IsSpace(c) || c == '\u200b' || c == '\ufeff' }

func under(header record, records []record) (*Sheet, error) {
	if len(records) > MaxRows {
		return nil, fmt.Errorf("it has more than %d rows", MaxRows)
	}
	s := new(Sheet)
	names, places := make([]string, len(header.cells)), map[string]int{}
	for i, cell := range header.cells {
		name := strings.ToLower(cell)
		if name == "" {
			continue
		}
		if first, taken := places[name]; taken {
			return nil, fmt.Errorf("row %d: columns %d and %d have the same name", header.number, first+1, i+1)
		}
		names[i], places[name] = name, i
		s.Columns = append(s.Columns, name)
	}
	for _, r := range records {
		if slices.EqualFunc(r.cells, header.cells, strings.EqualFold) {
			return nil, fmt.Errorf("row %d: it repeats the header in row %d; delete one", r.number, header.number)
		}
		row, err := r.row(names)
		if err != nil {
			return nil, fmt.Errorf("row %d: %w", r.number, err)
		}
		s.Rows = append(s.Rows, row)
	}
	return s, nil
}

func (r record) row(names []string) (Row, error) {
	if r.misquoted {
		return Row{}, errors.New(`a quotation mark is not closed, or is inside a cell; ` +
			`put the whole cell in quotes, and write "" for one in it`)
	}
	row := Row{Number: r.number, Cells: map[string]string{}}
	for i, cell := range r.cells {
		if cell == "" {
			continue
		}
		if i >= len(names) || names[i] == "" {
			return Row{}, fmt.Errorf("column %d has a value but no header; name it, "+
				"or put a cell that holds the separator in quotes", i+1)
		}
		row.Cells[names[i]] = cell
	}
	return row, nil
}
