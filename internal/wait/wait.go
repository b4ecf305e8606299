// Package wait sleeps until a context ends, and reads how long a server asks to be left alone.
package wait

import (
	"context"
	"net/http"
	"strconv"
	"time"
)

// Sleep returns after d, or as soon as ctx ends. The error is that of ctx.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// RetryAfter returns the time that a Retry-After header asks for, in seconds or as a date, and whether
// there is such a header.
func RetryAfter(header http.Header, now time.Time) (time.Duration, bool) {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	date, err := http.ParseTime(value)
	return max(date.Sub(now), 0), err == nil
}
