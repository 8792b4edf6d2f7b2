package generate

import (
	"cmp"
	"slices"
	"strconv"
)

const (
	// maxFuel bounds the work on one value, and maxLength the length of a text that a schema may demand.
	maxFuel   = 5000
	maxLength = 100_000
	// Below leanDepth, and once half of the fuel is spent, nothing optional is added.
	leanDepth = 6
	tries     = 6
)

// builder makes one value.
type builder struct {
	c    Chooser
	fuel int
	salt uint32
	// lean leaves out all that is optional, and full puts it all in.
	lean, full bool
	// eager puts in the optional members of the outermost object: by coin tosses, many are rarely there at once.
	eager bool
	// active are the nodes of the enclosing values; one may come round reentries times.
	active           []*node
	depth, reentries int
	obstacle         string
}

func (b *builder) fail(obstacle string) (any, bool) {
	b.obstacle = cmp.Or(b.obstacle, obstacle)
	return nil, false
}

func (b *builder) frugal() bool { return b.lean || b.depth > leanDepth || b.fuel < maxFuel/2 }

// value makes a value that fits all the nodes. After a miss it takes other branches and types.
func (b *builder) value(nodes []*node, hint Hint) (any, bool) {
	for try := range tries {
		b.fuel--
		if b.fuel < 0 {
			return b.fail("its smallest value is enormous")
		}
		forked := false
		f := facts{}.gather(nodes, func(each fork) *node {
			forked = true
			return each.branches[(b.c.Intn(len(each.branches))+try)%len(each.branches)]
		})
		value, ok := b.within(f, hint, try)
		if ok && (!f.subtle() || fitAll(nodes, value)) {
			return value, true
		}
		if allowed, _ := f.types(); !ok && !forked && try+1 >= len(allowed.each()) {
			break
		}
	}
	return nil, false
}

func (b *builder) within(f facts, hint Hint, try int) (any, bool) {
	for _, n := range f {
		entries := 0
		for _, outer := range b.active {
			if outer == n {
				entries++
			}
		}
		if entries >= b.reentries {
			return b.fail("it is endless: each value must hold another")
		}
	}
	outer := b.active
	b.active, b.depth = append(b.active, f...), b.depth+1
	defer func() { b.active, b.depth = outer, b.depth-1 }()

	if options := f.enum(); options != nil {
		return b.option(f, options, try)
	}
	examples, firstLean := f.examples(), b.lean && try == 0
	prefersExample := firstLean && b.depth > 1 && !hint.IsPath()
	hasExamples := len(examples) > 0 && hint.takesExamples()
	if hasExamples && (prefersExample || b.c.Intn(8) == 7) {
		example := Pick(b.c, examples)
		telling := example != nil || !b.lean
		if telling && fitAll(f, example) && hint.tolerates(example) {
			return example, true
		}
	}
	allowed, preferred := f.types()
	if allowed == 0 {
		return nil, false
	}
	if try > 1 || try > 0 && preferred&(preferred-1) == 0 {
		preferred = allowed
	}
	if hint.kind == address && preferred&stringType != 0 || hint.kind == duration && preferred&numberType != 0 {
		preferred &^= nullType | booleanType // either would bring back the default
	}
	candidates := preferred.each()
	return b.ofType(f, candidates[(b.c.Intn(len(candidates))+try)%len(candidates)], hint)
}

func (b *builder) option(f facts, options []any, try int) (any, bool) {
	first := b.c.Intn(len(options)) + try
	for i := range min(len(options), 200) {
		if option := options[(first+i)%len(options)]; anyText(option, foreign) {
			b.fail(onlyForeign)
		} else if fitAll(f, option) {
			return option, true
		}
	}
	return nil, false
}

const onlyForeign = "it demands a value that names another host or a system file"

func (b *builder) ofType(f facts, t types, hint Hint) (any, bool) {
	switch t {
	case stringType:
		return b.text(f, hint)
	case integerType, fractionType:
		return b.number(f, t, hint)
	case booleanType:
		return b.c.Intn(2) == 1, true
	case objectType:
		return b.object(f)
	case arrayType:
		return b.array(f, hint, b.extent(f.count()))
	}
	return nil, true
}

var extraItems = []int{0, 1, 1, 1, 1, 2, 2, 2, 3, 5}

func (b *builder) extent(count span) int {
	switch {
	case b.frugal():
		return count.least
	case b.full:
		return min(max(count.least, 1), count.most)
	}
	return min(count.least+Pick(b.c, extraItems), count.most)
}

func (b *builder) array(f facts, hint Hint, length int) (any, bool) {
	least, unique := f.count().least, false
	var demands []*node
	for _, n := range f {
		for i := 0; n.contains != nil && i < min(n.matches.least, maxFuel); i++ {
			demands = append(demands, n.contains)
		}
		unique = unique || n.unique
		if !b.frugal() && b.c.Intn(4) > 0 {
			length = max(length, len(n.prefix))
		}
	}
	if least > maxFuel {
		return b.fail("its smallest value is enormous")
	}
	items := []any{}
	for len(items) < f.count().most && (len(items) < length || len(demands) > 0) {
		nodes := f.item(len(items))
		if len(demands) > 0 {
			if item, ok := b.item(append(slices.Clip(nodes), demands[0]), hint, items, unique); ok {
				items, demands = append(items, item), demands[1:]
				continue
			}
		}
		item, ok := b.item(nodes, hint, items, unique)
		if !ok || len(items) > length+len(demands)+8 {
			break
		}
		items = append(items, item)
	}
	return items, len(items) >= least && len(demands) == 0
}

// item makes one item; where it must differ from the others, with choices of its own if need be.
func (b *builder) item(nodes []*node, hint Hint, others []any, unique bool) (any, bool) {
	c, lean := b.c, b.lean
	defer func() { b.c, b.lean = c, lean }()
	for try := range 20 {
		if item, ok := b.value(nodes, hint); !ok || !unique || !holds(others, item) {
			return item, ok
		}
		b.c, b.lean = NewChoices(uint64(len(others)), uint64(try)), false
	}
	return nil, false
}

func (b *builder) object(f facts) (any, bool) {
	members, required, size := map[string]any{}, f.required(), f.span(func(n *node) span { return n.members })
	if size.least > maxFuel {
		return b.fail("its smallest value is enormous")
	}
	var keys []*node
	for _, n := range f {
		if n.keys != nil {
			keys = append(keys, n.keys)
		}
	}
	add := func(name string) bool {
		value, ok := b.value(f.member(name), f.hint(name))
		ok = ok && fitAll(keys, name)
		if ok {
			members[name] = value
		}
		return ok
	}
	names := f.names()
	var optional []string
	for _, name := range names {
		switch hint := f.hint(name); {
		case slices.Contains(required, name):
			if !add(name) {
				return nil, false
			}
		case hint.pinned && add(name):
		case hint.pinned && hint.kind != duration:
			return b.fail(onlyForeign)
		default:
			optional = append(optional, name)
		}
	}
	for _, name := range optional {
		if len(members) < size.most && (len(members) < size.least || !b.frugal() && (b.full || b.eager && b.depth == 1 || b.c.Intn(2) == 1)) {
			obstacle := b.obstacle
			add(name)
			b.obstacle = obstacle
		}
	}
	wanted := size.least
	if isMap := slices.ContainsFunc(f, func(n *node) bool {
		return n.patterned != nil || n.additional != nil && n.additional.types&^nullType != 0 && n.names == nil
	}); !b.frugal() &&
		(isMap || len(names) == 0 && b.depth > 1) {
		wanted = max(wanted, min(size.most, len(members)+b.c.Intn(3)))
	}
	for try := 0; len(members) < wanted && try < wanted+tries; try++ {
		if name, ok := b.key(f, keys, try); ok && !slices.Contains(names, name) {
			add(name)
		}
	}
	return members, size.holds(len(members))
}

// key makes up the name of a member that the schema does not declare.
func (b *builder) key(f facts, keys []*node, try int) (string, bool) {
	text := newNode()
	text.types = stringType
	for _, n := range f {
		if n.patterned != nil {
			text.patterns = []*pattern{n.patterned[(b.c.Intn(len(n.patterned))+try)%len(n.patterned)].pattern}
		}
	}
	if keys == nil && text.patterns == nil {
		return Pick(b.c, words) + strconv.Itoa(try), true
	}
	c := b.c
	defer func() { b.c = c }()
	b.c = NewChoices(uint64(c.Intn(1000)), uint64(try))
	name, ok := b.value(append(slices.Clip(keys), text), Hint{})
	written, isText := name.(string)
	return written, ok && isText
}
