//go:build !linux

package testkit

import (
	"fmt"
	"os"
)

func isolated(tests func() int) int {
	fmt.Fprintln(os.Stderr, "This system has no network namespaces; the tests run on the host's network.")
	return tests()
}
