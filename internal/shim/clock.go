package shim

import "time"

// clock counts down a run's wall time, except while paused.
type clock struct {
	left  time.Duration
	since time.Time
	timer *time.Timer // nil while paused, or with no limit
	none  bool
}

func newClock(limit time.Duration) *clock {
	c := &clock{left: limit, none: limit <= 0}
	c.pause(false)
	return c
}

func (c *clock) pause(paused bool) {
	switch {
	case c.none || paused == (c.timer == nil):
	case paused:
		c.timer.Stop()
		c.left, c.timer = c.left-time.Since(c.since), nil
	default:
		c.since, c.timer = time.Now(), time.NewTimer(c.left)
	}
}

func (c *clock) expired() <-chan time.Time {
	if c.timer == nil {
		return nil
	}
	return c.timer.C
}
