package orchestrator

import (
	"errors"
	"slices"
	"sync"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
)

// deliveryTime is how long a result may take from the hub to the master's model. A CLI that is
// interrupted in that time can drop the result.
const deliveryTime = time.Second

// reading is the notices that one call of the master's removed.
type reading struct {
	at       time.Time
	tasks    []api.Task
	messages []int64
}

// recentReadings holds the readings of the last deliveryTime. It is safe for concurrent use.
type recentReadings struct {
	mu   sync.Mutex
	list []reading
}

func (r reading) isDelivered() bool { return time.Since(r.at) > deliveryTime }

func (r *recentReadings) add(tasks []api.Task, messages []int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.list = append(slices.DeleteFunc(r.list, reading.isDelivered), reading{time.Now(), tasks, messages})
}

// take returns the readings, and forgets them.
func (r *recentReadings) take() []reading {
	r.mu.Lock()
	defer r.mu.Unlock()
	list := slices.DeleteFunc(r.list, reading.isDelivered)
	r.list = nil
	return list
}

// restoreRecentNotices makes unread again what may not have reached the master's model.
func (o *Orchestrator) restoreRecentNotices() error {
	readings := o.master.readings.take()
	if len(readings) == 0 {
		return nil
	}
	defer o.master.changed()
	return o.board.UpdateNoSync(func(tx *bulletin.Tx) (err error) {
		for _, r := range readings {
			for _, t := range r.tasks {
				err = errors.Join(err, tx.MarkUnread(t))
			}
			err = errors.Join(err, tx.MarkMessagesUnread(r.messages))
		}
		return err
	})
}
