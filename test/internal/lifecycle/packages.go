package lifecycle

var packages = map[string]Lifecycle{}
