//go:build e2e && linux

// Package copies_test measures what a private copy costs on a large repository. Each benchmark takes its own
// samples, and prints medians and ratios, so it is run once: -benchtime 1x.
package copies_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"oyakata/internal/testkit"
	"oyakata/internal/testkit/product"
)

func TestMain(m *testing.M) {
	os.Exit(product.Build{Plain: true}.Run(func() int { return testkit.Run(m.Run) }))
}

// The size of the large project.
const (
	trackedFiles = 50_000
	ignoredFiles = 30_000
	ignoredBytes = 500_000_000
)

// largeProject returns a committed project with ignored dependencies, whose hub is up and has run no task.
func largeProject(b *testing.B) *product.Project {
	p := product.New(b, "")
	for i := range trackedFiles {
		p.Write(fmt.Sprintf("src/part%d/file%d.txt", i%500, i), strings.Repeat(fmt.Sprintln("a line of file", i), 20))
	}
	dependency := strings.Repeat("x", ignoredBytes/ignoredFiles)
	for i := range ignoredFiles {
		p.Write(fmt.Sprintf("node_modules/package%d/lib%d/file%d.js", i/30, i%3, i), dependency)
	}
	p.Write(".gitignore", "node_modules/\n")
	// git rereads a file that is as new as its index, which no project in use has many of.
	time.Sleep(2 * time.Second)
	p.Sh("git init -q; git config gc.auto 0; git add -A; git commit -qm first; git gc -q")
	p.Serve()
	return p
}

// writeRandomFile makes a file of the project that does not compress.
func writeRandomFile(b *testing.B, p *product.Project, name string, size int64) string {
	path := filepath.Join(p.Dir, name)
	file, err := os.Create(path)
	must(b, err)
	_, err = io.CopyN(file, rand.NewChaCha8([32]byte{}), size)
	must(b, err)
	must(b, file.Close())
	return path
}

// timed returns how long work takes. It first flushes the disk, so that work does not pay for what came before.
func timed(work func()) time.Duration {
	syscall.Sync()
	began := time.Now()
	work()
	return time.Since(began)
}

func median(samples []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}

// printHeading begins a table whose rows come from printRow.
func printHeading(title, unit, ratio string) { fmt.Printf("\n%-56s %10s %18s\n", title, unit, ratio) }

// printRow prints a value, and the same as a multiple of base.
func printRow(name string, value, base float64) {
	fmt.Printf("  %-54s %10.3f %18.4f\n", name, value, value/base)
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
