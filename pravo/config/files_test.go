package config_test

import "testing"

const (
	declaresR = "package main\n\nr: #T & {name: \"r\"}\n"
	usesLib   = "package main\n\nimport \"example.org/site/lib\"\n\nr: #T & {name: lib.name}\n"
	lib       = "package lib\n\nname: \"r\"\n"
)

func embedding(arguments string) string {
	return "@extern(embed)\n\npackage main\n\nembedded: _ @embed(" + arguments + ")\n"
}

func TestTextThatIsNotUTF8IsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		files files
		want  string
	}{
		"string":  {files{"r.cue": "package main\n\nr: #T & {name: \"caf\xe9\"}\n"}, "r.cue:3: it is not UTF-8"},
		"comment": {files{"r.cue": "// caf\xe9\n" + declaresR}, "r.cue:1: it is not UTF-8"},
		"UTF-16":  {files{"r.cue": "\xff\xfep\x00a\x00"}, "r.cue:1: it is not UTF-8"},
		"imported package": {
			files{"r.cue": usesLib, "lib/lib.cue": "package lib\n\nname: \"caf\xe9\"\n"},
			"lib/lib.cue:3: it is not UTF-8",
		},
		"embedded text": {
			files{"r.cue": embedding(`file="motd", type=text`), "motd": "hello\ncaf\xe9\n"},
			"motd:2: it is not UTF-8",
		},
		"embedded glob": {
			files{"r.cue": embedding(`glob="data/*.json"`), "data/a.json": "\"caf\xe9\""},
			"data/a.json:1: it is not UTF-8",
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := load(t, c.files)
			wantRefusal(t, err, c.want)
		})
	}
	t.Run("tag", func(t *testing.T) {
		_, err := load(t, files{"r.cue": "package main\n\nssid: string @tag(ssid)\n"}, "ssid=caf\xe9")
		wantRefusal(t, err, `"ssid" is not UTF-8`)
	})
}

func TestFileThatCUELeavesOutIsRefused(t *testing.T) {
	for _, name := range []string{"r.CUE", "r.Cue", "r_test.cue", "r_tool.cue", "_r.cue", ".r.cue"} {
		t.Run(name, func(t *testing.T) {
			_, err := load(t, files{name: declaresR})
			wantRefusal(t, err, name+":1: CUE leaves out")
		})
		t.Run("imported "+name, func(t *testing.T) {
			_, err := load(t, files{"r.cue": usesLib, "lib/lib.cue": lib, "lib/" + name: "package lib\n\nmore: 1\n"})
			wantRefusal(t, err, "lib/"+name+":1: CUE leaves out")
		})
	}
}

func TestOtherFilesAreLeftAlone(t *testing.T) {
	for name, text := range (files{
		"_draft.cue":    "@ignore()\n\n" + declaresR,
		"lab_test.cue":  "@ignore()\n\n" + declaresR,
		"dump_tool.cue": "package main\n\nimport \"tool/cli\"\n\ncommand: dump: cli.Print & {text: \"r\"}\n",
		"say_tool.cue":  "package main\n\n#Say: text: string\n_text: \"r\"\ncommand: say: #Say & {text: _text}\n",
		"_policy.cue":   "summary: destroy: 0\n",
		"._r.cue":       "\x00\x05\x16\x07\xff",
		"notes.txt":     "caf\xe9",
		"marked.cue":    "\ufeffpackage main\n\ntext: \"café \ufffd\"\n",
		"binary.cue":    embedding(`file="blob", type=binary`),
	}) {
		t.Run(name, func(t *testing.T) {
			root, err := load(t, files{name: text, "blob": "\xff\xfe"})
			must(t, err)
			if got := outline(root.Spec); got != "" {
				t.Errorf("it declares %s", got)
			}
		})
	}
}

func TestEveryFileIsOfOnePackage(t *testing.T) {
	_, err := load(t, files{"r.cue": "r: 1\n"})
	wantRefusal(t, err, "r.cue:1: it has no package clause")
	_, err = load(t, files{"r.cue": "package other\n"})
	wantRefusal(t, err, "r.cue:1: it is of package other")
}
