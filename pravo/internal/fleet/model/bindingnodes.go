package model

import "go.yaml.in/yaml/v3"

// BindingNodes parses a file of bindings for a program that edits it. It returns the root of each document as it is
// written, and the keys and values of all documents in turn as they are meant, without aliases and merge keys.
func BindingNodes(name string, data []byte) (roots, meant []*yaml.Node, err error) {
	f := &yamlFile{file: name, private: true}
	for written, expanded := range f.parse(data) {
		roots = append(roots, written)
		for key, value := range f.entries(expanded, "the bindings") {
			meant = append(meant, key, value)
		}
	}
	return roots, meant, f.faults.Err()
}

// CheckBindingNode fails for a key and a value of BindingNodes that ReadBindings would not take for a binding.
func CheckBindingNode(name string, host, binding *yaml.Node) error {
	f := &bindingsFile{yamlFile{file: name, private: true}, func(string) string { return "" }}
	f.binding(host, binding, new(Host))
	return f.faults.Err()
}
