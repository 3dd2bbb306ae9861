package plan

import (
	"slices"
	"sort"

	"github.com/uapi/uapi/internal/transact"
	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/pravo/internal/fleet/resolve"
)

// inWantedOrder returns the sections that a manifest declares: those that an order of their package lists, then
// those of ordered kinds, and then the rest.
func inWantedOrder(m *resolve.Manifest) []*resolve.Resource {
	var all []*resolve.Resource
	seen := make(map[*resolve.Resource]bool, len(m.Resources))
	add := func(r *resolve.Resource) {
		if r != nil && r.Kind.IsSection() && !seen[r] {
			seen[r] = true
			all = append(all, r)
		}
	}
	for _, order := range m.OfClass(model.PackageOrder) {
		for _, id := range order.Items("sections") {
			add(m.ByID[id])
		}
	}
	for _, kind := range sortedKeys(m.Order) {
		for _, name := range m.Order[kind] {
			add(m.ByID[kind+"["+name+"]"])
		}
	}
	for _, r := range m.Resources {
		add(r)
	}
	return all
}

// planOrder moves as few sections as it can, and none that the fleet does not manage.
func (s *sheet) planOrder() {
	if len(s.resources) == 0 || s.Only != nil {
		return
	}
	s.slots = slices.DeleteFunc(s.slots, func(at *slot) bool { return at.deleted })
	listed := map[*slot]bool{}
	for _, order := range s.Manifest.OfClass(model.PackageOrder) {
		if order.Package() != s.pkg {
			continue
		}
		sequence := s.sequenceOfPackage(order)
		if s.arrange(sequence, longestInOrder(s.slots, sequence)) {
			s.act(order, Action{Action: Update, Fields: orderChange("sections", order.Items("sections"))})
		}
		for _, at := range sequence {
			listed[at] = true
		}
	}
	for _, name := range sortedKeys(s.Manifest.Order) {
		if kind := model.Kinds()[name]; kind.Resource.Package == s.pkg {
			s.arrangeKind(kind, listed)
		}
	}
	s.addMoves()
}

func orderChange(field string, wanted []string) []FieldChange {
	return []FieldChange{{field, "another order", spell(model.List, wanted)}}
}

func (s *sheet) sequenceOfKind(kind string) (sequence []*slot) {
	for _, name := range s.Manifest.Order[kind] {
		if at := s.found[s.Manifest.ByID[kind+"["+name+"]"]]; at != nil {
			sequence = append(sequence, at)
		}
	}
	return sequence
}

// sequenceOfPackage lets the order of a kind say which of its sections takes which of their places.
func (s *sheet) sequenceOfPackage(order *resolve.Resource) (sequence []*slot) {
	listed := map[*slot]bool{}
	for _, id := range order.Items("sections") {
		if at := s.found[s.Manifest.ByID[id]]; at != nil && !at.deleted && !listed[at] {
			listed[at] = true
			sequence = append(sequence, at)
		}
	}
	queues := map[string][]*slot{}
	for i, at := range sequence {
		kind := at.resource.Kind.Name
		if s.Manifest.Order[kind] == nil {
			continue
		}
		if queues[kind] == nil {
			queues[kind] = slices.DeleteFunc(s.sequenceOfKind(kind), func(other *slot) bool { return !listed[other] })
		}
		sequence[i], queues[kind] = queues[kind][0], queues[kind][1:]
	}
	return sequence
}

// arrangeKind leaves the listed sections where the order of their package has put them.
func (s *sheet) arrangeKind(kind *model.Kind, listed map[*slot]bool) {
	sequence := s.sequenceOfKind(kind.Name)
	stay := longestInOrder(s.slots, sequence)
	if slices.ContainsFunc(sequence, func(at *slot) bool { return listed[at] && !stay[at] }) {
		stay = listed
	}
	if s.arrange(sequence, stay) {
		s.leaving = append(s.leaving, Action{
			Resource: kind.Name + "Order[*]", Action: Update, Kind: model.Kinds()[kind.Name+"Order"],
			Fields: orderChange("ids", s.Manifest.Order[kind.Name]),
		})
	}
	if len(sequence) == 0 || !slices.ContainsFunc(s.Manifest.OfClass(model.KindOrder), func(order *resolve.Resource) bool {
		return order.Kind.Resource == kind.Resource
	}) {
		return
	}
	ahead := 0
	for _, at := range s.slots[:slices.Index(s.slots, sequence[0])] {
		if at.resource == nil && hasType(at.old, kind.Resource.Type) {
			ahead++
		}
	}
	if ahead > 0 {
		s.warn("%d sections that no document manages stand before %s; to get ahead of them, import them",
			ahead, sequence[0].resource.ID)
	}
}

// longestInOrder returns the most sections of a sequence that have their place, and stand in its order already.
func longestInOrder(slots, sequence []*slot) map[*slot]bool {
	position := make(map[*slot]int, len(slots))
	for i, at := range slots {
		position[at] = i
	}
	// ends[n] is the section that ends the run of n+1 which ends earliest.
	var ends []*slot
	previous := map[*slot]*slot{}
	for _, at := range sequence {
		if at.old == nil && !at.placed {
			continue
		}
		n := sort.Search(len(ends), func(i int) bool { return position[ends[i]] > position[at] })
		if n > 0 {
			previous[at] = ends[n-1]
		}
		if n == len(ends) {
			ends = append(ends, nil)
		}
		ends[n] = at
	}
	run := map[*slot]bool{}
	if len(ends) > 0 {
		for at := ends[len(ends)-1]; at != nil; at = previous[at] {
			run[at] = true
		}
	}
	return run
}

// arrange puts each section of a sequence that does not stay right before the next that does. The rest go last.
// It reports whether one that exists has moved.
func (s *sheet) arrange(sequence []*slot, stay map[*slot]bool) (moved bool) {
	ahead, going := map[*slot][]*slot{}, map[*slot]bool{}
	var waiting []*slot
	for _, at := range sequence {
		at.placed = true
		if stay[at] {
			ahead[at], waiting = waiting, nil
			continue
		}
		waiting = append(waiting, at)
		going[at], at.moved = true, true
		moved = moved || at.old != nil
	}
	arranged := make([]*slot, 0, len(s.slots))
	for _, at := range s.slots {
		if !going[at] {
			arranged = append(append(arranged, ahead[at]...), at)
		}
	}
	s.slots = slices.Concat(arranged, waiting)
	return moved
}

// addMoves goes from the end, so that each section is put before one that has its place. New sections are made last,
// in the order of their edits, and need no move if that is where they belong.
func (s *sheet) addMoves() {
	made := map[string]int{}
	for i, e := range s.edits {
		if e.Create {
			made[e.ID] = i
		}
	}
	settled := len(s.slots)
	for next := len(s.edits); settled > 0 && s.slots[settled-1].old == nil && made[s.slots[settled-1].id] < next; settled-- {
		next = made[s.slots[settled-1].id]
	}
	for i, at := range slices.Backward(s.slots[:settled]) {
		if !at.moved && at.old != nil {
			continue
		}
		e := transact.SectionEdit{ID: at.id, Last: i == len(s.slots)-1}
		if !e.Last {
			e.Before = s.slots[i+1].id
		}
		s.edit(at.resource, e)
	}
}
