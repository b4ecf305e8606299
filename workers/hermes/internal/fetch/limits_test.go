package fetch

import (
	"net/url"
	"testing"
	"testing/synctest"
	"time"
)

func TestHostsArePacedAndBoundedApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, start := open(t, Options{}), time.Now()
		turn := func(host string, want time.Duration) func() {
			t.Helper()
			release, err := f.waitForTurn(t.Context(), &url.URL{Host: host}, time.Second)
			if err != nil || time.Since(start) != want {
				t.Fatalf("%s was admitted at %v, want %v: %v", host, time.Since(start), want, err)
			}
			return release
		}
		time.AfterFunc(time.Minute, turn("a.test", 0))
		turn("b.test", 0)
		turn("a.test", time.Second)
		turn("a.test", time.Minute)
		f.pause(&url.URL{Host: "b.test"}, time.Minute)
		turn("b.test", 2*time.Minute)
	})
}
