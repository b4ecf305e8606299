package web

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"oyakata/internal/api"
)

func TestSecondsAreAPlainNumber(t *testing.T) {
	read := func(value string) (time.Duration, error) {
		r := &request{Request: httptest.NewRequest(http.MethodGet, "/?timeout_sec="+value, nil)}
		d := r.seconds("timeout_sec", time.Minute)
		return d, r.err
	}
	for value, want := range map[string]time.Duration{"": time.Minute, "0": 0, "5": 5 * time.Second, "0.250": 250 * time.Millisecond} {
		if got, err := read(value); got != want || err != nil {
			t.Errorf("%q: got %v, %v", value, got, err)
		}
	}
	for _, value := range []string{"5m", "1h30", "5s", "-1", "NaN"} {
		if got, err := read(value); err == nil || api.CodeOf(err) != api.Invalid {
			t.Errorf("%q: got %v, %v", value, got, err)
		}
	}
}
