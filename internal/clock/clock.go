// Package clock is the time by which tasks are recorded and scheduled.
package clock

import "time"

// Now returns the time of day. A test may replace it before anything else runs.
var Now = time.Now
