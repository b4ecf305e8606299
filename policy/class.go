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

	linkTargets []string // where the symbolic links in Paths lead; set by FollowLinks
}

func (c Class) everyPath() []string { return slices.Concat(c.Paths, c.linkTargets) }

func (c Class) withheld() bool { return c.LocalOnly && c.Withhold }

// Rules are a project's classes. Their paths are relative to Root, or to Home after "~/".
type Rules struct {
	Classes    []Class // with none, nothing is classified
	Root, Home string  // absolute

	followsLinks bool // set by FollowLinks
}

// Label holds a task's classes, and the rules by which it got them. Classes are only ever added. Both
// fields are in the form that is stored and shown, and neither repeats the text that matched.
type Label struct {
	Classes string // a set of classes
	Rule    string // "CLASS: REASON" for each, joined by "; "
}

// classNames returns the names in a set of classes.
func classNames(set string) []string {
	return strings.FieldsFunc(set, func(r rune) bool { return r == ',' || r == ' ' })
}

// Union joins sets of classes. Those given may be in any order, and separated by commas or spaces.
func Union(sets ...string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(classNames(strings.Join(sets, ","))))), ",")
}

func hasClass(set, class string) bool { return slices.Contains(classNames(set), class) }

// With returns the label with a set of classes added, and why as their rule. Public is kept only
// while there is no other class.
func (l Label) With(set, why string) Label {
	for _, class := range classNames(strings.ToLower(set)) {
		if class == Public && l.Classes != "" || hasClass(l.Classes, class) {
			continue
		}
		if l.Classes == Public {
			l = Label{}
		}
		l = Label{Union(l.Classes, class), strings.TrimPrefix(l.Rule+"; "+class+": "+why, "; ")}
	}
	return l
}

// Inspects reports whether a task's files or text can give it a class.
func (r Rules) Inspects() bool {
	return slices.ContainsFunc(r.Classes, func(c Class) bool { return len(c.Paths)+len(c.Detect)+len(c.Patterns) > 0 })
}

// Classify returns l with the classes added whose paths, detectors or patterns match a task's files or texts.
func (r Rules) Classify(l Label, files []string, texts ...string) Label {
	if !r.Inspects() {
		return l
	}
	raw := strings.Join(slices.Concat(texts, files), "\n")
	plain := normalise(raw)
	files = r.withTargets(files, raw)
	for _, c := range r.Classes {
		if hasClass(l.Classes, c.Name) {
			continue
		}
		if why := r.match(c, files, raw, plain); why != "" {
			l = l.With(c.Name, why)
		}
	}
	return l
}

// match returns the rule by which a task has class c, or "". raw is its text, and plain that text normalised.
func (r Rules) match(c Class, files []string, raw, plain string) string {
	here := baseDirs{r.Root, r.Home}
	for _, pattern := range c.everyPath() {
		if slices.ContainsFunc(files, func(file string) bool { return here.covers(pattern, file) }) || here.mentions(pattern, raw) {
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
