package postgres

import (
	"sync/atomic"
	"time"
)

// clockTolerance spares a well-kept clock from being nudged all day.
const clockTolerance = 10 * time.Millisecond

// A clock is this node's, corrected to the database's. Otherwise a node that
// runs fast would poll early, and take over leases that have not run out.
type clock struct {
	start  time.Time
	offset atomic.Int64
}

// local follows the monotonic clock, so a step of this node's wall clock changes nothing.
func (c *clock) local() time.Time { return c.start.Round(0).Add(time.Since(c.start)) }

func (c *clock) now() time.Time { return c.at(c.local()) }

func (c *clock) at(local time.Time) time.Time {
	return local.Add(time.Duration(c.offset.Load()))
}

// observe takes in a time that the database told between two local ones. It
// corrects the clock by the least that explains it, so a slow answer changes nothing.
func (c *clock) observe(asked, told, answered time.Time) (step time.Duration) {
	if ahead := c.at(asked).Sub(told); ahead > clockTolerance {
		step = -ahead
	} else if behind := told.Sub(c.at(answered)); behind > clockTolerance {
		step = behind
	}
	c.offset.Add(int64(step))
	return step
}
