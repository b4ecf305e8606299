package shim

import "time"

// clock counts down a run's wall time, except while paused.
type clock struct {
	left      time.Duration
	since     time.Time
	timer     *time.Timer // nil while paused, or with no limit
	unlimited bool
}

func newClock(limit time.Duration) *clock {
	c := &clock{left: limit, unlimited: limit <= 0}
	c.pause(false)
	return c
}

// pause stops or restarts the countdown. It does nothing if the clock is in that state already.
func (c *clock) pause(paused bool) {
	switch {
	case c.unlimited || paused == (c.timer == nil):
	case paused:
		c.timer.Stop()
		c.timer = nil
		c.left -= time.Since(c.since)
	default:
		c.since = time.Now()
		c.timer = time.NewTimer(c.left)
	}
}

func (c *clock) expired() <-chan time.Time {
	if c.timer == nil {
		return nil
	}
	return c.timer.C
}
