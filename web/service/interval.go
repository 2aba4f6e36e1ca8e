package service

import (
	"cmp"
	"strings"
	"time"

	"feedweir/store/duration"
)

// maxInterval bounds the lengths of time in settings.
const maxInterval = 9999 * duration.Day

// An Interval is a length of time in a request or a reply. Empty is zero.
type Interval time.Duration

// String is the short form, which the API and the graphs use.
func (i Interval) String() string {
	if i == 0 {
		return ""
	}
	return duration.Format(time.Duration(i))
}

// Words is the form that pages use.
func (i Interval) Words() string { return duration.Words(time.Duration(i)) }

// MarshalText writes the short form.
func (i Interval) MarshalText() ([]byte, error) { return []byte(i.String()), nil }

// UnmarshalText reads any form.
func (i *Interval) UnmarshalText(text []byte) error {
	d, err := duration.Parse(cmp.Or(strings.TrimSpace(string(text)), "0"))
	if err != nil || d > maxInterval {
		return Invalid("%s", duration.Error(text))
	}
	*i = Interval(d)
	return nil
}
