package document

import (
	"strconv"
	"strings"
	"time"

	"feedweir/store/document/internal/markup"
)

// Hints are a publisher's wishes about polling. The proxy heeds them, so they are
// taken out of the Body: a reader that heeded them too would wait twice.
type Hints struct {
	Interval  time.Duration `cbor:"1,keyasint,omitempty"` // the longer of ttl and sy:updatePeriod, at most a year
	SkipHours uint32        `cbor:"2,keyasint,omitempty"` // bit h for hour h, GMT
	SkipDays  uint8         `cbor:"3,keyasint,omitempty"` // bit d for time.Weekday d
}

const (
	day  = 24 * time.Hour
	year = 365 * day
)

// hintFields gathers hints as written. What makes no sense is ignored.
type hintFields struct{ ttl, period, frequency string }

// takeHint reads and removes the current element, if it is a hint.
func (c *cleaner) takeHint(name string) bool {
	start := c.Start
	depth := c.Depth
	list := func(skip func(string)) {
		for kind := range c.Content() {
			if kind == markup.StartTag {
				skip(leadingText(c.Scanner))
			}
		}
	}
	switch name {
	case "rss:ttl":
		c.hints.ttl = leadingText(c.Scanner)
	case "sy:updateperiod":
		c.hints.period = leadingText(c.Scanner)
	case "sy:updatefrequency":
		c.hints.frequency = leadingText(c.Scanner)
	case "sy:updatebase":
	case "rss:skiphours":
		list(c.doc.Hints.skipHour)
	case "rss:skipdays":
		list(c.doc.Hints.skipDay)
	default:
		return false
	}
	c.Leave(depth)
	removeElement(c.out, start, c.End)
	return true
}

func (f hintFields) interval() time.Duration {
	var period time.Duration
	switch strings.ToLower(f.period) {
	case "hourly":
		period = time.Hour
	case "daily":
		period = day
	case "weekly":
		period = 7 * day
	case "monthly":
		period = 30 * day
	case "yearly":
		period = year
	}
	if times, err := strconv.Atoi(f.frequency); err == nil && times > 0 {
		if f.period == "" {
			period = day // the module's default
		}
		period /= time.Duration(times)
	}
	if minutes, err := strconv.Atoi(f.ttl); err == nil && minutes > 0 {
		return max(period, time.Duration(min(minutes, int(year/time.Minute)))*time.Minute)
	}
	return period
}

func (h *Hints) skipHour(text string) {
	// RSS 0.91 counted from 1 to 24.
	if hour, err := strconv.Atoi(text); err == nil && 0 <= hour && hour <= 24 {
		h.SkipHours |= 1 << (hour % 24)
	}
}

func (h *Hints) skipDay(text string) {
	for d := time.Sunday; d <= time.Saturday; d++ {
		if strings.EqualFold(text, d.String()) {
			h.SkipDays |= 1 << d
		}
	}
}
