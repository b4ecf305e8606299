package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Public is the class of whatever has no other. It is never inherited, and hides nothing.
const Public = "public"

// Class is one kind of data, and the workers that may handle it.
type Class struct {
	Name      string           // in lower case, with no comma or space
	Workers   []string         // those that may handle it
	Paths     []string         // its files, as doublestar patterns; a folder stands for all that is in it
	Detect    []string         // any of email, phone, my_number, card and secret; another name finds nothing
	Patterns  []*regexp.Regexp // tried on a task's text, both as it is and normalised
	LocalOnly bool             // only a local worker may handle it
	Withhold  bool             // its tasks' text is kept from cloud readers; counts only with LocalOnly

	linked []string // where Paths lead
}

func (c Class) everyPath() []string { return slices.Concat(c.Paths, c.linked) }

func (c Class) withheld() bool { return c.LocalOnly && c.Withhold }

// Rules are a project's classes. Their paths are relative to Root, or to Home after "~/".
type Rules struct {
	Classes    []Class // with none, nothing is classified
	Root, Home string  // absolute

	follows bool
}

// Label is a task's classes, and the rules that gave it them. It only ever grows. Both are text, in
// the form that is stored and shown, and neither repeats what matched.
type Label struct {
	Classes string // a set
	Rule    string // "CLASS: REASON" for each, joined by "; "
}

// split returns the names in a set of classes.
func split(set string) []string {
	return strings.FieldsFunc(set, func(r rune) bool { return r == ',' || r == ' ' })
}

// Union joins sets of classes. Those given may be in any order, and parted by commas or spaces.
func Union(sets ...string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(split(strings.Join(sets, ","))))), ",")
}

func has(set, class string) bool { return slices.Contains(split(set), class) }

// With adds a set of classes, for a reason. Public is kept only while there is no other.
func (l Label) With(set, why string) Label {
	for _, class := range split(strings.ToLower(set)) {
		if class == Public && l.Classes != "" || has(l.Classes, class) {
			continue
		}
		if l.Classes == Public {
			l = Label{}
		}
		l = Label{Union(l.Classes, class), strings.TrimPrefix(l.Rule+"; "+class+": "+why, "; ")}
	}
	return l
}

// Inspects reports whether what a task says can give it a class.
func (r Rules) Inspects() bool {
	return slices.ContainsFunc(r.Classes, func(c Class) bool { return len(c.Paths)+len(c.Detect)+len(c.Patterns) > 0 })
}

// Classify adds the classes that a task's files and texts show.
func (r Rules) Classify(l Label, files []string, texts ...string) Label {
	if !r.Inspects() {
		return l
	}
	raw := strings.Join(slices.Concat(texts, files), "\n")
	plain, files := normalise(raw), r.withTargets(files, raw)
	for _, c := range r.Classes {
		if has(l.Classes, c.Name) {
			continue
		}
		if why := r.match(c, files, raw, plain); why != "" {
			l = l.With(c.Name, why)
		}
	}
	return l
}

func (r Rules) match(c Class, files []string, raw, plain string) string {
	here := place{r.Root, r.Home}
	for _, pattern := range c.everyPath() {
		if slices.ContainsFunc(files, func(file string) bool { return here.covers(pattern, file) }) || here.names(pattern, raw) {
			return "paths " + pattern
		}
	}
	for _, detector := range c.Detect {
		if detects(detector, plain) {
			return "detect " + detector
		}
	}
	for i, pattern := range c.Patterns { // by number, since a pattern may be the secret itself
		if pattern.MatchString(plain) || pattern.MatchString(raw) {
			return fmt.Sprintf("patterns[%d]", i)
		}
	}
	return ""
}
