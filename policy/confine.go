package policy

import (
	"slices"

	"oyakata/internal/api"
)

// Confinement is how the data policy narrows the sandbox of a task or of the master. Its paths are the
// classes' patterns.
type Confinement struct {
	Hide    []string // the other classes' paths
	Own     []string // its own classes' paths
	Linked  []string // where the links in those led when the rules were loaded
	Offline bool     // it has a local-only class, and so no network
	// Writable is where it may write if it is withheld. What it writes there stays withheld, and keeps
	// every one of its classes.
	Writable []string
}

// Confine returns the confinement of whoever has a set of classes.
func (r Rules) Confine(set string) (c Confinement) {
	for _, class := range r.Classes {
		own := hasClass(set, class.Name)
		c.Offline = c.Offline || own && class.LocalOnly
		switch {
		case class.Name == Public:
		case !own:
			c.Hide = append(c.Hide, class.Paths...)
		case class.withheld():
			c.Writable = append(c.Writable, slices.DeleteFunc(slices.Clone(class.Paths), func(pattern string) bool { return !r.allCover(set, pattern) })...)
			fallthrough
		default:
			c.Own = append(c.Own, class.Paths...)
			c.Linked = append(c.Linked, class.linkTargets...)
		}
	}
	return c
}

// allCover reports whether what a pattern names belongs to each of a set of classes.
func (r Rules) allCover(set, pattern string) bool {
	return !slices.ContainsFunc(r.Classes, func(c Class) bool {
		return hasClass(set, c.Name) && !slices.Contains(c.Paths, pattern) && !r.holds(c, pattern)
	})
}

// holds reports whether a path belongs to class c.
func (r Rules) holds(c Class, path string) bool {
	return slices.ContainsFunc(c.everyPath(), func(pattern string) bool { return baseDirs{r.Root, r.Home}.covers(pattern, path) })
}

// Hides reports whether a path belongs to a class that is not one of a set.
func (r Rules) Hides(set, path string) bool {
	return slices.ContainsFunc(r.Classes, func(c Class) bool { return c.Name != Public && !hasClass(set, c.Name) && r.holds(c, path) })
}

// OfCloudMaster returns the classes whose files a cloud master may see.
func (r Rules) OfCloudMaster() (set string) {
	for _, c := range r.Classes {
		if !c.LocalOnly && slices.Contains(c.Workers, api.Ticket) {
			set = Union(set, c.Name)
		}
	}
	return set
}

// Classified reports whether a path belongs to any class but Public.
func (r Rules) Classified(path string) bool { return r.Hides("", path) }
