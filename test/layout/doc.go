// Package layout holds the tree to the layout in docs/architecture.md.
package layout
