package sheet

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestEverySpellingOfASheetReadsTheSame(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		rows [2]int
	}{
		"plain":          {"name,site,ssh\na,,x\nb,Köln,y\n", [2]int{2, 3}},
		"no last end":    {"name,site,ssh\na,,x\nb,Köln,y", [2]int{2, 3}},
		"BOM and CRLF":   {"\ufeff\"name\",site,ssh\r\na,,x\r\nb,Köln,y\r\n", [2]int{2, 3}},
		"CR":             {"name,site,ssh\ra,,x\rb,Köln,y\r", [2]int{2, 3}},
		"semicolons":     {"sep=;\nname;site;ssh\na;;x\nb;Köln;y\n", [2]int{3, 4}},
		"tabs":           {"name\tsite\tssh\na\t\tx\nb\tKöln\ty\n", [2]int{2, 3}},
		"empty rows":     {"\nname,site,ssh\n,,\na,,x\n\n , ,\nb,Köln,y\n,,\n", [2]int{4, 7}},
		"empty columns":  {",name,site,ssh,,\n,a,,x,,\n,b,Köln,y\n", [2]int{2, 3}},
		"title":          {"Routers, by name;;\n;;\nname;site;ssh\na;;x\nb;Köln;y\n", [2]int{4, 5}},
		"tall title":     {"\"Routers\nof the north\",,\nname,site,ssh\na,,x\nb,Köln,y\n", [2]int{3, 4}},
		"quote in title": {"The 19\" rack\nname,site,ssh\na,,x\nb,Köln,y\n", [2]int{3, 4}},
		"case and space": {" Name ,SITE\u00a0, \"SSH\"\n a\u200b, , x\nb , \"Köln\",y \n", [2]int{2, 3}},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Read([]byte(c.text), "name", "ssh")
			if err != nil {
				t.Fatal(err)
			}
			want := &Sheet{Columns: []string{"name", "site", "ssh"}, Rows: []Row{
				{c.rows[0], map[string]string{"name": "a", "ssh": "x"}},
				{c.rows[1], map[string]string{"name": "b", "site": "Köln", "ssh": "y"}},
			}}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAFaultNamesItsCauseAndQuotesNoCell(t *testing.T) {
	for text, want := range map[string]string{
		"":                                 "no row is a header with the columns name and ssh",
		"name,address\nhunter2,x\n":        "no row is a header",
		"name|ssh\n":                       "no row is a header",
		"\xff\xfen\x00a\x00":               "it is UTF-16",
		"n\x00a\x00m\x00e\x00":             "UTF-16 or not text",
		"PK\x03\x04\x00":                   "it is a workbook",
		"name,ssh\na,x\nK\xf6ln,y\n":       "line 3 is not UTF-8",
		"name,ssh\na,x\nName,SSH\n":        "row 3: it repeats the header in row 1",
		"title\nname,ssh,Name\n":           "row 2: columns 1 and 3 have the same name",
		"name,ssh\n\na,x,hunter2\n":        "row 3: column 3 has a value but no header",
		"name,,ssh\na,hunter2,x\n":         "row 2: column 2 has a value but no header",
		"name,ssh\na,\"hunter2\nb,y\n":     "row 2: a quotation mark",
		"name,ssh\n\"a\nb\",x\nhunter2\",": "row 3: a quotation mark",
		strings.Repeat("\n", MaxSize+1):    "larger than 8 MiB",
	} {
		_, err := Read([]byte(text), "name", "ssh")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestOnlyTheHeaderIsTakenForIt(t *testing.T) {
	for _, text := range []string{
		"Name\nName;Note\na;x\nb;y\n",
		"Name,\n,\nName,Note\na,x\nb,y\n",
		"Leases, name, note\nName;Note\na;x\nb;y\n",
		"Name;Note\na;x\nb;check room, name, port\n",
		"#TYPE Selected.DhcpServerv4Lease\r\n\"Name\",\"Note\"\r\n\"a\",\"\"\r\n\"b\",\"y\"\r\n",
		"name\na\nb\n" + strings.Repeat(",,\n", 2*MaxRows),
	} {
		s, err := Read([]byte(text), "name")
		if err != nil || len(s.Rows) != 2 || s.Rows[0].Cells["name"] != "a" || s.Rows[1].Cells["name"] != "b" {
			t.Errorf("%.60q: got %v, %v", text, s, err)
		}
	}
}

func TestNoRowIsLostAtTheLimit(t *testing.T) {
	full := strings.Repeat("title\n", longestTitle-1) + "name\n" + strings.Repeat("a\n", MaxRows)
	if s, err := Read([]byte(full), "name"); err != nil || len(s.Rows) != MaxRows {
		t.Errorf("at the limit: %v", err)
	}
	if _, err := Read([]byte(full+"a\n"), "name"); err == nil {
		t.Error("a row beyond the limit was taken")
	}
}
