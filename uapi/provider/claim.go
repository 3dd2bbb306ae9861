package provider

import "sync"

// A claim keeps a delete from removing what a create of the same run has taken over.
// That is how Terraform renames a resource, and replaces one under create_before_destroy.
type claim struct {
	sync.Mutex
	made bool
}

// claimOn returns an object's claim, locked.
func (r *router) claimOn(d description, v values) *claim {
	c := new(claim)
	if name, known := d.nameOf(v); known && r != nil {
		shared, _ := r.claims.LoadOrStore(name, c)
		c = shared.(*claim)
	}
	c.Lock()
	return c
}

// nameOf identifies an object among those of all kinds. If a key is not known, the object will be a new one.
func (d description) nameOf(v values) (name string, known bool) {
	name = d.name
	for _, key := range d.keys {
		if !v.known(key) {
			return "", false
		}
		name += " " + v.text(key)
	}
	return name, true
}
