package text

import (
	"regexp"
	"sync"
)

// Regexp returns a function that compiles expr when it is first called. Use it for package
// variables, since every command and every shim pays for what is compiled at start-up.
func Regexp(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
