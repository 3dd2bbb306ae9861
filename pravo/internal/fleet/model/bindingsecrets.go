package model

import (
	"bytes"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A SecretSource is where a secret is kept that its binding does not hold. It has one of the last three members.
type SecretSource struct {
	At      Position
	File    string
	Command []string
	// Fault says why it cannot be had. That matters only to a host that uses it.
	Fault string
}

// UnsetVariable is the Fault of a secret whose variable is not set.
const UnsetVariable = "its variable is not set"

const wantSecret = "a secret is a value, {env: VARIABLE}, {file: PATH} or {command: [PROGRAM, ARG...]}; " +
	"put one that begins with { or [ in quotes"

// secrets returns the values that are at hand, and the sources of the others.
func (f *bindingsFile) secrets(n *yaml.Node, h *Host) (map[string]string, map[string]SecretSource) {
	values, sources := map[string]string{}, map[string]SecretSource{}
	for name, value := range f.entries(n, "secrets") {
		env, file, command := member(value, "env"), member(value, "file"), member(value, "command")
		kinds := countSet(env, file, command)
		if kinds > 0 {
			f.members(value, "a secret", "env", "file", "command")
		}
		switch {
		case isNull(value):
			f.fail(name, "a secret has no value; %s", quoteIt)
		case value.Kind == yaml.ScalarNode:
			values[name.Value] = value.Value
		case kinds == 0:
			f.fail(name, wantSecret)
		case kinds > 1:
			f.fail(name, "a secret takes only one of env, file and command")
		case !isNull(file):
			source := SecretSource{At: f.at(file)}
			source.File = source.forHost(f.text(file, "file"), h)
			sources[name.Value] = source
		case !isNull(command):
			sources[name.Value] = f.command(command, h)
		default:
			source := SecretSource{At: f.at(env), Fault: UnsetVariable}
			if text := f.getenv(source.forHost(f.text(env, "env"), h)); text != "" && source.Fault == UnsetVariable {
				values[name.Value] = text
			} else {
				sources[name.Value] = source
			}
		}
	}
	return values, sources
}

func countSet(nodes ...*yaml.Node) (count int) {
	for _, n := range nodes {
		if !isNull(n) {
			count++
		}
	}
	return count
}

func (f *bindingsFile) command(n *yaml.Node, h *Host) SecretSource {
	source := SecretSource{At: f.at(n)}
	if n.Kind != yaml.SequenceNode || len(n.Content) == 0 || n.Content[0].Value == "" {
		f.fail(n, "a command is a list of words, such as [pass, show, wifi]; no shell runs it")
		return source
	}
	for _, word := range f.texts(n, "command") {
		source.Command = append(source.Command, source.forHost(word, h))
	}
	return source
}

// forHost puts in a host's name and labels, and leaves other braces to the program that is run. Whoever writes a
// label need not be trusted with this machine, so none can be an option or lead to another directory.
func (s *SecretSource) forHost(text string, h *Host) string {
	return Placeholder.ReplaceAllStringFunc(text, func(whole string) string {
		name := Placeholder.FindStringSubmatch(whole)[1]
		label, isLabel := strings.CutPrefix(name, LabelPrefix)
		switch {
		case name == "host":
			return h.Name
		case strings.HasPrefix(name, VarPrefix), strings.HasPrefix(name, "label."):
			// A command would get the same word for every host.
			s.Fault = "bindings take only {{ host }} and {{ labels.NAME }}"
			return whole
		case !isLabel:
			return whole
		case !HostName.MatchString(h.Labels[label]):
			s.Fault = "it names a label that the host lacks, or whose value is more than letters, digits and . _ -"
		}
		return h.Labels[label]
	})
}

// IsEncrypted tells a file of bindings that SOPS has written.
func IsEncrypted(data []byte) bool {
	if !bytes.Contains(data, []byte("sops")) {
		return false // which spares a parse
	}
	f := &yamlFile{private: true}
	for _, doc := range f.documents(data) {
		if metadata := member(doc, "sops"); metadata != nil && member(metadata, "mac") != nil {
			return true
		}
	}
	return false
}
