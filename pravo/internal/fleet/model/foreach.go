package model

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// OnlyColumn is that of a list of single values.
const OnlyColumn = "value"

// A ForEach makes one resource of each row. It has one of CSV, Values and Items.
type ForEach struct {
	At Position
	// CSV names a file, relative to the layer.
	CSV *Leaf
	// Values is a list of single values, or the placeholder of one.
	Values *Leaf
	// Items is a list of maps, each as its sorted leaves.
	Items [][]*Leaf

	// Columns are those that the document uses, and Outer its other placeholders.
	Columns, Outer []string
}

// A Row is what one resource is made of.
type Row struct {
	Number RowNumber
	// Cells are by column, in lower case. A blank one may be missing.
	Cells map[string]Value
}

// A RowNumber counts from 1, in a CSV file or else in a list. The zero one is no row.
type RowNumber struct {
	CSV string
	N   int
}

func (n RowNumber) String() string {
	if n.CSV == "" {
		return fmt.Sprintf("item %d of its list", n.N)
	}
	return fmt.Sprintf("row %d of %s", n.N, n.CSV)
}

// forEach is for a document whose other members have been read. It returns nil for one that is of no use.
func (f *reader) forEach(n *yaml.Node, d *Document) *ForEach {
	members := f.members(n, "forEach", "csv", "list")
	each := &ForEach{At: f.at(n)}
	csv, list := members["csv"], members["list"]
	switch {
	case isNull(csv) == isNull(list):
		f.fail(n, "forEach takes either csv, with the name of a file, or list")
		return nil
	case !isNull(csv):
		each.CSV = f.newLeaf("csv", csv, Scalar, f.text(csv, "csv"), nil)
	case list.Kind == yaml.SequenceNode && slices.ContainsFunc(list.Content, isMap):
		each.Items = f.items(list)
	default:
		each.Values = f.newLeaf("list", list, List, "", f.texts(list, "list"))
	}
	if !slices.ContainsFunc(placeholdersIn(d.Name), isColumn) {
		f.fail(n, "each row would make %s; put a column into the name, as in {{ each.name }}", d.ID)
		return nil
	}
	return each
}

func isMap(n *yaml.Node) bool { return n.Kind == yaml.MappingNode }

func isColumn(placeholder string) bool {
	_, is := ColumnOf(placeholder)
	return is
}

func (f *reader) newLeaf(path string, n *yaml.Node, form Form, text string, items []string) *Leaf {
	l := &Leaf{Path: path, At: f.at(n), Form: form, Text: text, Items: items}
	l.findPlaceholders()
	return l
}

func (f *reader) items(list *yaml.Node) (all [][]*Leaf) {
	for _, item := range list.Content {
		var leaves []*Leaf
		for key, value := range f.entries(item, "in a list that has a map, each item") {
			column := strings.ToLower(key.Value)
			switch {
			case slices.ContainsFunc(leaves, func(l *Leaf) bool { return l.Path == column }):
				f.fail(key, "column %s is given twice", column)
			case isBlank(value):
				f.fail(key, "column %s has no value; %s", column, quoteIt)
			case value.Kind == yaml.SequenceNode:
				leaves = append(leaves, f.newLeaf(column, key, List, "", f.texts(value, column)))
			default:
				leaves = append(leaves, f.newLeaf(column, key, Scalar, f.text(value, "column "+column), nil))
			}
		}
		slices.SortFunc(leaves, byPath)
		all = append(all, leaves)
	}
	return all
}

// placeholders returns the names of all that the document has. They may repeat.
func (d *Document) placeholders() []string {
	names, leaves := placeholdersIn(d.Name), d.Leaves
	for _, edge := range d.Edges {
		names = append(names, placeholdersIn(edge.To)...)
	}
	if e := d.ForEach; e != nil {
		leaves = slices.Concat(leaves, []*Leaf{e.CSV, e.Values}, slices.Concat(e.Items...))
	}
	for _, l := range leaves {
		if l != nil {
			names = append(names, l.Placeholders...)
		}
	}
	return names
}

func (e *ForEach) sortPlaceholders(names []string) {
	for _, name := range names {
		if column, is := ColumnOf(name); is {
			e.Columns = append(e.Columns, column)
		} else {
			e.Outer = append(e.Outer, name)
		}
	}
	e.Columns = slices.Compact(slices.Sorted(slices.Values(e.Columns)))
	e.Outer = slices.Compact(slices.Sorted(slices.Values(e.Outer)))
}

// node is nil for a nil ForEach.
func (e *ForEach) node() *yaml.Node {
	switch {
	case e == nil:
		return nil
	case e.CSV != nil:
		return mapping{"csv": e.CSV.node()}.node()
	case e.Values != nil:
		return mapping{"list": e.Values.node()}.node()
	}
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for _, item := range e.Items {
		columns := mapping{}
		for _, l := range item {
			columns[l.Path] = l.node()
		}
		list.Content = append(list.Content, columns.node())
	}
	return mapping{"list": list}.node()
}
