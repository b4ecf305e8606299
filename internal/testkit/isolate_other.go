//go:build !linux

package testkit

import (
	"fmt"
	"os"
)

func isolated(func() int) int {
	fmt.Fprintln(os.Stderr, "These tests need a network namespace, which only Linux has.")
	return 1
}
