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
	c, name := new(claim), d.name
	for _, key := range d.keys {
		if name += " " + v.text(key); !v.known(key) {
			r = nil // its name will be a new one
		}
	}
	if r != nil {
		shared, _ := r.claims.LoadOrStore(name, c)
		c = shared.(*claim)
	}
	c.Lock()
	return c
}
