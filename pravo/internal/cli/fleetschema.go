package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/uapi/uapi/pravo/internal/fleet/schema"
	"github.com/uapi/uapi/pravo/internal/render"
)

func (f *fleetProgram) schemaCommand() *cobra.Command {
	const short = "List the types of document, or the fields of one; with --json, as a JSON Schema"
	return command("schema [TYPE]", short, cobra.MaximumNArgs(1), f.schema)
}

func (f *fleetProgram) schema(_ context.Context, args []string) error {
	if len(args) == 0 {
		all := schema.Types()
		return emit(f.program, schema.Of(all...), func() { printDocumentTypes(f.out, all) })
	}
	t, err := schema.Find(args[0])
	if err != nil {
		return err
	}
	return emit(f.program, schema.Of(t), func() { printDocumentType(f.out, t) })
}

func printDocumentTypes(out render.Printer, all []schema.Type) {
	rows := [][]string{{"TYPE", "DESCRIPTION"}}
	for _, t := range all {
		first, _, _ := strings.Cut(t.Doc, ". ")
		rows = append(rows, []string{t.Name, strings.TrimSuffix(first, ".")})
	}
	out.Columns(rows...)
}

// printDocumentType uses no table, as the values of some fields fill a line.
func printDocumentType(out render.Printer, t schema.Type) {
	out.Printf("%s: %s\n", out.Paint(render.Bold, t.Name), t.Doc)
	if t.Section != "" {
		out.Printf("It stands for a uci section of type %s.\n", t.Section)
	}
	if len(t.Members) > 0 {
		out.Printf("\n")
	}
	for _, m := range t.Members {
		out.Printf("%s: %s\n", out.Paint(render.Bold, m.Path), m.Takes)
		if m.Doc != "" {
			out.Printf("    %s\n", m.Doc)
		}
	}
}
