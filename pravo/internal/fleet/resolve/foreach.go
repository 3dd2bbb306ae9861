package resolve

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/pravo/internal/sheet"
)

// maxExpanded bounds the text of all that one forEach makes for a host.
const maxExpanded = 32 << 20

// An expansion names what a forEach makes for all the hosts to which its placeholders mean the same.
type expansion struct {
	document    *model.Document
	fingerprint string
}

// expand returns what a document declares in a host's scope.
func (r *Resolver) expand(d *model.Document, scope model.Scope, faults *model.Faults) []*model.Document {
	if d.ForEach == nil {
		return []*model.Document{d.In(scope, faults)}
	}
	key := expansion{d, scope.Fingerprint(d.ForEach.Outer)}
	if known, ok := r.expansions.Load(key); ok {
		return known.([]*model.Document)
	}
	before := len(*faults)
	var docs []*model.Document
	size := 0
	for _, row := range r.rowsOf(d, scope, faults) {
		scope.Row = &row
		own := d.In(scope, faults)
		own.Templated = false // hosts share it, and so can share its merge
		docs = append(docs, own)
		size += sizeOf(own)
		if size > maxExpanded {
			faults.Add(d.ForEach.At, "forEach makes more than %d MiB", maxExpanded>>20)
			return nil
		}
	}
	if len(*faults) == before {
		r.expansions.Store(key, docs)
	}
	return docs
}

func sizeOf(d *model.Document) (size int) {
	for _, l := range d.Leaves {
		size += len(l.Text)
		for _, item := range l.Items {
			size += len(item) + 1
		}
	}
	return size
}

// rowsOf returns none if any is of no use.
func (r *Resolver) rowsOf(d *model.Document, scope model.Scope, faults *model.Faults) []model.Row {
	before := len(*faults)
	var rows []model.Row
	var err error
	if d.ForEach.CSV == nil {
		rows, err = listedRows(d.ForEach, scope, faults)
	} else if file := scope.Fill(d.ForEach.CSV, faults); len(*faults) == before {
		rows, err = r.sheetRows(d, file.Text)
	}
	if len(rows) > sheet.MaxRows {
		err = fmt.Errorf("forEach has more than %d rows", sheet.MaxRows)
	}
	if err != nil {
		faults.Add(d.ForEach.At, "%v", err)
	}
	if len(*faults) > before {
		return nil
	}
	return rows
}

func listedRows(each *model.ForEach, scope model.Scope, faults *model.Faults) (rows []model.Row, _ error) {
	var columns []string
	add := func(cells map[string]model.Value) {
		rows = append(rows, model.Row{Number: model.RowNumber{N: len(rows) + 1}, Cells: cells})
	}
	if each.Values != nil {
		columns = append(columns, model.OnlyColumn)
		for _, text := range scope.Fill(each.Values, faults).Items {
			add(map[string]model.Value{model.OnlyColumn: {Text: text}})
		}
	}
	for _, item := range each.Items {
		cells := map[string]model.Value{}
		for _, l := range item {
			cells[l.Path] = scope.Fill(l, faults).Value()
			columns = append(columns, l.Path)
		}
		add(cells)
	}
	if rows == nil {
		return nil, nil // nothing shows what columns it would have
	}
	if err := checkColumns("its list", each.Columns, columns); err != nil {
		return nil, err
	}
	for _, item := range each.Items {
		checkSpelling(item, each.Columns, faults)
	}
	return rows, nil
}

// checkSpelling refuses a key that nothing uses, if the item lacks a column of nearly that name.
func checkSpelling(item []*model.Leaf, used []string, faults *model.Faults) {
	lacking := slices.DeleteFunc(slices.Clone(used), func(column string) bool {
		return slices.ContainsFunc(item, func(l *model.Leaf) bool { return l.Path == column })
	})
	for _, l := range item {
		if hint := model.Suggest(l.Path, lacking); hint != "" && !slices.Contains(used, l.Path) {
			faults.Add(l.At, "nothing uses column %s%s", l.Path, hint)
		}
	}
}

func (r *Resolver) sheetRows(d *model.Document, file string) ([]model.Row, error) {
	name, ok := inLayer(d.Layer, file)
	if !ok {
		return nil, errors.New("its csv must be relative to the layer, and inside the repository")
	}
	data, err := r.Tree.Read(name)
	if err != nil {
		return nil, fmt.Errorf("its csv %s cannot be read: %w", name, err)
	}
	table, err := sheet.Read(data, d.ForEach.Columns...)
	if missing, ok := errors.AsType[*sheet.NoHeaderError](err); ok && missing.Likeliest != nil {
		return nil, checkColumns(name, d.ForEach.Columns, missing.Likeliest)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	rows := make([]model.Row, len(table.Rows))
	for i, row := range table.Rows {
		rows[i] = model.Row{Number: model.RowNumber{CSV: name, N: row.Number}, Cells: map[string]model.Value{}}
		for column, text := range row.Cells {
			rows[i].Cells[column] = model.Value{Text: text}
		}
	}
	return rows, nil
}

func checkColumns(holder string, used, known []string) error {
	var missing []string
	for _, column := range used {
		if slices.Contains(known, column) {
			continue
		}
		hint := model.Suggest(column, known)
		if hint == "" && slices.Equal(known, []string{model.OnlyColumn}) {
			hint = "; its items are single values, which are {{ each.value }}"
		}
		missing = append(missing, fmt.Sprintf("%s has no column %s%s", holder, column, hint))
	}
	if missing == nil {
		return nil
	}
	return errors.New(strings.Join(missing, "; "))
}

// checkRows refuses a document that a row of its own layer has made already, or the reverse.
func checkRows(earlier []*model.Document, d *model.Document, faults *model.Faults) (ok bool) {
	for _, other := range slices.Backward(earlier) {
		if other.Layer != d.Layer {
			break
		}
		if other.ForEach != nil || d.ForEach != nil {
			faults.Add(d.At, "%s is declared twice in layer %s; the other is at %s", d.ID, d.Layer.Name, other.At)
			return false
		}
	}
	return true
}

// Declarations returns what each layer that selects a host says of one resource, in ascending precedence.
func (r *Resolver) Declarations(h *model.Host, id string) []*model.Document {
	docs, _ := r.documentsOf(h, new(model.Faults))
	return docs[id]
}
