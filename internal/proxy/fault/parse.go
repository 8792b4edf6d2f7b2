package fault

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Parse reads a list such as "timeout,corrupt" or "truncate:keep=4;error:code=-32000,message=busy".
// Items are separated by semicolons, or by commas where they have no parameters.
func Parse(list string) ([]*Fault, error) {
	var faults []*Fault
	for item := range strings.SplitSeq(list, ";") {
		head, params, _ := strings.Cut(item, ":")
		names := strings.Split(head, ",")
		for i, name := range names {
			name = strings.TrimSpace(name)
			if name == "" && (params == "" || i < len(names)-1) {
				continue
			}
			f, err := newFault(name)
			if err == nil && i == len(names)-1 {
				err = f.setAll(params)
			}
			if err != nil {
				return nil, err
			}
			faults = append(faults, f)
		}
	}
	return faults, nil
}

func findKind(name string) *Kind {
	kinds := Kinds()
	if at := slices.IndexFunc(kinds, func(k *Kind) bool { return k.Name == strings.ReplaceAll(name, "-", "_") }); at >= 0 {
		return kinds[at]
	}
	return nil
}

func newFault(name string) (*Fault, error) {
	kind := findKind(name)
	if kind == nil {
		var names []string
		for _, k := range Kinds() {
			names = append(names, k.Name)
		}
		return nil, fmt.Errorf("unknown fault %q; use one of %s", name, strings.Join(names, ", "))
	}
	f := &Fault{Kind: kind, values: map[string]string{}}
	for _, param := range kind.Params {
		f.values[param.Name] = param.Default
	}
	return f, nil
}

func (f *Fault) setAll(params string) error {
	for pair := range strings.SplitSeq(params, ",") {
		key, value, assigned := strings.Cut(pair, "=")
		key = strings.TrimSpace(key)
		switch {
		case key == "" && !assigned:
		case findKind(strings.Split(key, ":")[0]) != nil:
			return fmt.Errorf("%q follows the parameters of %s; separate faults that have parameters with a semicolon", key, f.Name)
		case !assigned:
			return fmt.Errorf("%q has no value; write %s:KEY=VALUE, with a key out of %s", key, f.Name, f.keys())
		default:
			if err := f.set(key, strings.TrimSpace(value)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *Fault) keys() string {
	var keys []string
	for _, param := range f.Params {
		keys = append(keys, param.Name)
	}
	if !f.Listing {
		keys = append(keys, "tool")
	}
	return strings.Join(append(keys, "nth"), ", ")
}

func (f *Fault) set(key, value string) (err error) {
	switch at := slices.IndexFunc(f.Params, func(p Param) bool { return p.Name == key }); {
	case key == "tool" && !f.Listing:
		f.tool = value
	case key == "nth":
		f.first, f.last, err = parseRange(value)
	case at < 0:
		return fmt.Errorf("%s has no parameter %q; use one of %s", f.Name, key, f.keys())
	default:
		f.values[key] = value
		if f.Params[at].check != nil {
			err = f.Params[at].check(value)
		}
	}
	if err != nil {
		return fmt.Errorf("%s:%s is %q; %w", f.Name, key, value, err)
	}
	return nil
}

// Limit confines the faults that name no tool, or no calls, of their own. Empty texts change nothing.
func Limit(faults []*Fault, tool, nth string) error {
	first, last := 0, 0
	if nth != "" {
		var err error
		if first, last, err = parseRange(nth); err != nil {
			return fmt.Errorf("--nth is %q; %w", nth, err)
		}
	}
	for _, f := range faults {
		if !f.Listing {
			f.tool = cmp.Or(f.tool, tool)
		}
		if f.first == 0 {
			f.first, f.last = first, last
		}
	}
	return nil
}

func parseRange(text string) (first, last int, err error) {
	from, to, ranged := strings.Cut(text, "-")
	first, err = strconv.Atoi(from)
	switch {
	case err != nil:
	case !ranged:
		last = first
	case to != "":
		last, err = strconv.Atoi(to)
	}
	backwards := to != "" && last < first
	if err != nil || first < 1 || backwards {
		return 0, 0, errors.New("count calls from 1, and write one (2), a range (2-4) or an open range (2-)")
	}
	return first, last, nil
}

func seconds(name, fallback string) Param {
	const day = 86400
	return Param{name, fallback, func(text string) error {
		if number, err := strconv.ParseFloat(text, 64); err == nil && number >= 0 && number <= day {
			return nil
		}
		return fmt.Errorf("write a number of seconds from 0 to %d", day)
	}}
}

func integer(name, fallback string, least, most int) Param {
	return Param{name, fallback, func(text string) error {
		if number, err := strconv.Atoi(text); err == nil && number >= least && number <= most {
			return nil
		}
		return fmt.Errorf("write a whole number from %d to %d", least, most)
	}}
}

func boolean(name, fallback string) Param {
	return Param{name, fallback, func(text string) error {
		if text == "true" || text == "false" {
			return nil
		}
		return errors.New("write true or false")
	}}
}
