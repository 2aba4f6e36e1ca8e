package push

import (
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/internal/engine"
)

// hubLines is keyed by the digest of a hub's URL, and due once it says nothing.
const hubLines = db.Table[hubLine](engine.Hubs)

// A hubLine spaces out the requests that all feeds and nodes make to one hub.
type hubLine struct {
	NextTurn    time.Time `cbor:"next_turn,omitzero"`
	PausedUntil time.Time `cbor:"paused_until,omitzero"`
}

// TakeTurn reports whether a due request may leave for a hub now. If not, it
// books the attempt a turn: a gap after the last, and after any pause.
func (e SubscriptionEdit) TakeTurn(hub string, attempt *Attempt, gap time.Duration) (bool, error) {
	err := e.changeHubLine(hub, func(line *hubLine) {
		// Turns that were missed are void, or an outage would end in a burst.
		if !attempt.Booked || e.Now.Sub(attempt.At) > db.Lease || line.PausedUntil.After(e.Now) {
			attempt.At = feeds.Later(e.Now, feeds.Later(line.NextTurn, line.PausedUntil))
			line.NextTurn = attempt.At.Add(gap)
		}
	})
	attempt.Booked = attempt.At.After(e.Now)
	return !attempt.Booked, err
}

// PauseHub holds back every feed's requests to a hub.
func (e SubscriptionEdit) PauseHub(hub string, wait time.Duration) error {
	return e.changeHubLine(hub, func(line *hubLine) { line.PausedUntil = feeds.Later(line.PausedUntil, e.Now.Add(wait)) })
}

func (e SubscriptionEdit) changeHubLine(hub string, change func(*hubLine)) error {
	line, err := db.OrZero(hubLines.Lock(e.t, feeds.Digest(hub)))
	if err != nil {
		return err
	}
	change(&line)
	return hubLines.PutDue(e.t, feeds.Digest(hub), line, feeds.Later(e.Now, feeds.Later(line.NextTurn, line.PausedUntil)))
}
