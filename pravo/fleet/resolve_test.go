package fleet_test

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/uapi/uapi/pravo/fleet"
)

// resolveFiles returns the manifests of all hosts.
func resolveFiles(files map[string]string) ([]*fleet.Manifest, error) {
	data := map[string][]byte{}
	for name, text := range files {
		data[name] = []byte(text)
	}
	repo, err := fleet.Load(fleet.TreeOf(data), nil)
	if err != nil {
		return nil, err
	}
	return repo.Resolve(repo.Hosts...)
}

// oneHost is a repository whose layers l0, l1... all select the host h. Each text has its precedence on its first line.
func oneHost(layers ...string) map[string]string {
	files := map[string]string{"h.yaml": documents("type: Host\nname: h\nlabels: {site: north, port: 81}")}
	for i, text := range layers {
		files[fmt.Sprintf("l%d/layer.yaml", i)] = documents(fmt.Sprintf("type: Layer\nname: l%d\nprecedence: %s", i, strings.ReplaceAll(text, "\n---\n", "\n---\ndatum: v1alpha1\n")))
	}
	return files
}

const ruleR = "\n---\ntype: FirewallRule\nname: r\n"

func TestLayersMerge(t *testing.T) {
	t.Parallel()
	const low = "0" + ruleR + "desired: {target: DROP, match: {src_zone: wan, dest_port: [1, 2]}}"
	for layer, want := range map[string]string{
		"1" + ruleR + "desired: {target: ACCEPT}":                                                                `{"match":{"dest_port":["1","2"],"src_zone":"wan"},"target":"ACCEPT"}`,
		"-1" + ruleR + "desired: {target: ACCEPT, enabled: no}":                                                  `{"enabled":false,"match":{"dest_port":["1","2"],"src_zone":"wan"},"target":"DROP"}`,
		"0" + ruleR + "desired: {target: DROP, match: {proto: tcp}}":                                             `{"match":{"dest_port":["1","2"],"proto":["tcp"],"src_zone":"wan"},"target":"DROP"}`,
		"1" + ruleR + "desired: {match: {dest_port: [3], src_zone: null}}":                                       `{"match":{"dest_port":["3"]},"target":"DROP"}`,
		"1" + ruleR + "desired: {match: {dest_port: {append: [3], remove: [1]}}}":                                `{"match":{"dest_port":["2","3"],"src_zone":"wan"},"target":"DROP"}`,
		"1" + ruleR + "absent: true":                                                                             `null`,
		"1" + ruleR + "desired: {name: '{{ host }}/{{labels.site}}', match: {dest_port: ['{{ labels.port }}']}}": `{"match":{"dest_port":["81"],"src_zone":"wan"},"name":"h/north","target":"DROP"}`,
	} {
		manifests, err := resolveFiles(oneHost(low, layer))
		must(t, err)
		equal(t, layer, jsonOf(t, manifests[0].Describe(fleet.Revision{}).Resources["FirewallRule[r]"].Desired), want)
	}
}

func TestMatchersSelect(t *testing.T) {
	t.Parallel()
	for match, want := range map[string]int{
		"{}": 1, "{labels: {site: north}}": 1, "{labels: {site: south}}": 0, "{labels: {datum/host: h}}": 1, "{labels: {port: '81'}}": 1,
		"{oneOf: {site: [north, south]}}": 1, "{oneOf: {rack: [a]}}": 0, "{noneOf: {rack: [a]}}": 1, "{noneOf: {site: [north]}}": 0,
		"{has: [site], missing: [rack]}": 1, "{has: [rack]}": 0, "{labels: {site: north}, missing: [port]}": 0,
	} {
		manifests, err := resolveFiles(oneHost("0\nmatch: " + match + ruleR + "desired: {target: DROP}"))
		must(t, err)
		equal(t, match, len(manifests[0].Resources), want)
	}
}

func TestFaultsInDocumentsNameFileAndLine(t *testing.T) {
	t.Parallel()
	const file, drop = "0\n---\ntype: File\nname: f\n", ruleR + "desired: {target: DROP}"
	for want, layers := range map[string][]string{
		`l0/layer.yaml:7: there is no type FirewalRule; did you mean FirewallRule`: {"0\n---\ntype: FirewalRule\nname: r"},
		`l0/layer.yaml:11: FirewallRule has no field src_zone; .* match.src_zone`:  {"0" + ruleR + "desired:\n  target: DROP\n  src_zone: wan"},
		`l0/layer.yaml:9: FirewallRule: target .*ACCEPT`:                           {"0" + ruleR + "desired: {target: ALLOW}"},
		`l0/layer.yaml:6: FirewallZone\[z\] needs name`:                            {"0\n---\ntype: FirewallZone\nname: z"},
		`l0/layer.yaml:10: .* requires names File\[g\], which host h does not`:     {"0" + drop + "\nrequires: ['File[g]']"},
		`l0/layer.yaml:\d+: dependency cycle between File\[f\] .* FirewallRule`:    {file + "desired: {path: /f}\nrequires: ['FirewallRule[r]']" + drop + "\nrequires: ['File[f]']"},
		`l0/layer.yaml:9: File\[f\]: its source l0/none.txt cannot be read`:        {file + "desired: {path: /f, source: none.txt}"},
		`l0/layer.yaml:9: .* inside the repository`:                                {file + "desired: {path: /f, source: ../../etc/passwd}"},
		`l0/layer.yaml:9: host h .* has no label rack`:                             {file + "desired: {path: '/{{ labels.rack }}'}"},
		`l0/layer.yaml:\d+: .*needs quotes`:                                        {file + "desired:\n  path: {{ host }}"},
		`l0/layer.yaml:\d+: .*Indent with spaces`:                                  {file + "desired:\n\tpath: /f"},
		`l0/layer.yaml:10: type is given twice; is a --- missing`:                  {file + "desired: {path: /f}\ntype: File"},
		`l0/layer.yaml:4: precedence must be a whole number in decimal`:            {"010"},
		`l0/layer.yaml:\d+: it nests deeper than 32`:                               {"0\nx-deep: " + strings.Repeat("[", 40) + strings.Repeat("]", 40)},
		`l0/layer.yaml:6: host h is declared twice; the first is at h.yaml:1`:      {"0\n---\ntype: Host\nname: h"},
		`l0/layer.yaml:9: labels that begin with datum/`:                           {"0\n---\ntype: Host\nname: g\nlabels: {datum/role: x}"},
		`l0/layer.yaml:6: .* both restartOn and reloadOn`:                          {"0\n---\ntype: Service\nname: s\nrestartOn: ['FirewallRule[r]']\nreloadOn: ['FirewallRule[r]']" + drop},
		`l0/layer.yaml:9: options.443 has no value.* holds a comma`:                {"0\n---\ntype: UciSection\nname: s\ndesired: {package: p, type: t, options: {ports: 80,443}}"},
		// No other layer settles a conflict.
		`l1 \(l1/layer.yaml:9\) and l2 \(l2/layer.yaml:9\) both have precedence 5, and disagree on target`: {
			"0" + drop, "5" + drop, "5" + ruleR + "desired: {target: REJECT}", "9" + drop,
		},
		`disagree on match`: {"5" + ruleR + "desired: {target: DROP, match: null}", "5" + ruleR + "desired: {match: {src_zone: wan}}"},
	} {
		_, err := resolveFiles(oneHost(layers...))
		matches(t, fmt.Sprint(err), want)
	}
}

func TestYAMLAsPeopleSaveIt(t *testing.T) {
	t.Parallel()
	clean := documents("type: Host\nname: h", "type: Layer\nname: l",
		"type: File\nname: f\ndesired:\n  path: /f\n  mode: \"0640\"\n  content: |\n    é\n    b",
		"type: DhcpHost\nname: a\ndesired:\n  macs: [\"12:34:56:12:34:56\"]\n  name: \"no\"\n  dns: true",
		"type: DhcpHost\nname: b\ndesired:\n  macs: [\"12:34:56:12:34:56\"]\n  name: \"1e3\"")
	want, err := resolveFiles(map[string]string{"all.yaml": clean})
	must(t, err)
	matches(t, jsonOf(t, want[0].Describe(fleet.Revision{})), `"name":"1e3".*"mode":"0640"`)
	wide, err := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+clean)))
	must(t, err)
	for name, text := range map[string]string{
		"crlf.yaml":     strings.ReplaceAll(clean, "\n", "\r\n"),
		"bom.yaml":      "\ufeff" + clean,
		"utf16.yaml":    string(wide),
		"comments.yaml": "# head\n" + strings.ReplaceAll(clean, "desired:\n", "desired: # why\n  # more\n"),
		"empty.yaml":    "---\n" + strings.ReplaceAll(clean, "---\n", "---\n# nothing\n---\n") + "---\n",
		"unquoted.yaml": strings.ReplaceAll(clean, `"`, ""),
		"yes.yaml":      strings.ReplaceAll(clean, "true", "yes"),
		"anchors.yaml":  strings.Replace(clean, "desired:\n  macs: [\"12:34:56:12:34:56\"]", "x-base: &base {macs: [12:34:56:12:34:56]}\ndesired:\n  <<: *base", 1),
		"short.yml":     strings.TrimSuffix(clean, "\n"),
		"CAPITALS.YAML": clean,
	} {
		got, err := resolveFiles(map[string]string{name: text})
		must(t, err)
		equal(t, name, got[0].Digest, want[0].Digest)
	}
}

func TestDigestIgnoresTheOrderOfFilesDocumentsAndKeys(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		// Layers of equal precedence set different fields, so that none conflict.
		type entry struct{ head, desired []string }
		layers := make([][]entry, 4)
		for l := range layers {
			layers[l] = []entry{{head: []string{"type: Layer", fmt.Sprint("name: l", l), fmt.Sprint("precedence: ", l/2)}}}
			for r := range rapid.IntRange(1, 4).Draw(t, "rules") {
				e := entry{[]string{"type: FirewallRule", fmt.Sprint("name: r", r)}, []string{"target: DROP"}}
				port := rapid.IntRange(1, 5).Draw(t, "port")
				e.desired = append(e.desired, []string{fmt.Sprintf("match: {dest_port: {append: [%d]}}", port), fmt.Sprint("name: n", port)}[l%2])
				if r > 0 {
					e.head = append(e.head, fmt.Sprintf("requires: ['FirewallRule[r%d]']", rapid.IntRange(0, r-1).Draw(t, "edge")))
				}
				layers[l] = append(layers[l], e)
			}
		}
		digest := func(extra ...string) string {
			files := map[string]string{"h.yaml": documents("type: Host\nname: " + rapid.SampledFrom([]string{"g", "h"}).Draw(t, "host"))}
			for l, dir := range rapid.Permutation([]string{"a", "b", "c/d", "e"}).Draw(t, "directories") {
				for _, e := range rapid.Permutation(layers[l]).Draw(t, "documents") {
					keys := append(slices.Clone(e.head), "datum: v1alpha1")
					if e.desired != nil {
						keys = append(keys, "desired: {"+strings.Join(rapid.Permutation(slices.Concat(e.desired, extra)).Draw(t, "fields"), ", ")+"}")
					}
					files[fmt.Sprint(dir, "/", rapid.IntRange(0, 2).Draw(t, "file"), ".yaml")] += "---\n" + strings.Join(rapid.Permutation(keys).Draw(t, "keys"), "\n") + "\n"
				}
			}
			manifests, err := resolveFiles(files)
			if err != nil {
				t.Fatal(err)
			}
			return manifests[0].Digest
		}
		if first := digest(); digest() != first || digest("enabled: false") == first {
			t.Fatal("the digest follows the spelling, or not the meaning")
		}
	})
}

func TestTheCanonicalSpellingLosesNothing(t *testing.T) {
	t.Parallel()
	pieces := []string{"null", "~", "no", "0640", "1e3", "<<", "a", "é", " ", "\n", "\n\n", "\t", "\r", "#", ": ", "- ", "---", "'", `"`, `\`, "\u2028", "\x7f", "{{ host }}", `{{ "{{" }}`}
	text := rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 6).Draw(t, "pieces"), "")
	})
	spell := func(t *rapid.T, source string) (canonical, digest string) {
		repo, err := fleet.Load(fleet.TreeOf(map[string][]byte{"all.yaml": []byte(source)}), nil)
		if err != nil {
			t.Fatal(err)
		}
		manifests, err := repo.Resolve(repo.Hosts...)
		entities, failed := repo.Entities()
		if err != nil || failed != nil {
			t.Fatal(err, failed)
		}
		var docs []string
		for _, e := range entities {
			docs = append(docs, string(e.Text))
		}
		return strings.Join(slices.Sorted(slices.Values(docs)), "---\n"), manifests[0].Digest
	}
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			a, b, c := strconv.QuoteToASCII(text.Draw(t, "a")), strconv.QuoteToASCII(text.Draw(t, "b")), strconv.QuoteToASCII(text.Draw(t, "c"))
			once, want := spell(t, documents("type: Host\nname: h\nlabels: {x: "+c+"}", "type: Layer\nname: l\nmatch: {oneOf: {x: ["+a+", "+c+"]}}",
				"type: File\nname: f\ndesired: {path: /f, mode: 0640, content: "+a+"}",
				"type: UciSection\nname: s\ndesired: {package: p, type: t, options: {one: "+b+", many: ["+a+", "+b+"], more: {append: ["+b+"]}, none: null}}"))
			if twice, got := spell(t, once); got != want || twice != once {
				t.Fatalf("this means something else, or is spelt anew:\n%s", once)
			}
		}
	})
}
