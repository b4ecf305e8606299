//go:build e2e

// Package peers_test measures oyakata beside other ways of running a job. Each benchmark takes its own
// samples in turns, and prints medians and ratios, so it is run once: -benchtime 1x.
package peers_test

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"oyakata/internal/testkit"
	"oyakata/internal/testkit/product"
)

func TestMain(m *testing.M) {
	os.Exit(product.Build{Plain: true}.Run(func() int { return testkit.Run(m.Run) }))
}

// entrant is one column of a comparison.
type entrant struct {
	name    string
	every   int // it takes part in every so many turns; 0 is all
	sample  func() time.Duration
	samples []time.Duration
}

func (e *entrant) quantile(q float64) time.Duration {
	return slices.Sorted(slices.Values(e.samples))[int(q*float64(len(e.samples)))]
}

// race gives each entrant its turns, and prints the medians, each also as a multiple of those of the
// entrants named in bases.
func race(what string, turns int, entrants []*entrant, bases ...string) {
	for turn := range turns {
		for _, e := range entrants {
			if turn%max(e.every, 1) == 0 {
				e.samples = append(e.samples, e.sample())
			}
		}
	}
	fmt.Printf("\n%-52s %10s %10s %5s", what, "median ms", "p90 ms", "n")
	for _, base := range bases {
		fmt.Printf(" %16s", "/"+base)
	}
	for _, e := range entrants {
		fmt.Printf("\n  %-50s %10.2f %10.2f %5d", e.name, e.quantile(.5).Seconds()*1e3, e.quantile(.9).Seconds()*1e3, len(e.samples))
		for _, base := range bases {
			other := entrants[slices.IndexFunc(entrants, func(e *entrant) bool { return e.name == base })]
			fmt.Printf(" %16.3f", float64(e.quantile(.5))/float64(other.quantile(.5)))
		}
	}
	fmt.Println()
}

func timed(f func()) time.Duration {
	began := time.Now()
	f()
	return time.Since(began)
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
