package websub

import (
	"crypto/rand"
	mathrand "math/rand/v2"
	"slices"
	"strings"
	"time"

	"feedweir/store/push"
	"feedweir/websub/internal/peer"
)

const (
	// hubGap spaces the requests of all feeds to one hub.
	hubGap = 50 * time.Millisecond
	// answerWait outlasts a request. It stands if the answer is never stored.
	answerWait = 30 * time.Second
	// verifyWait is how long a hub has to verify a request that it accepted.
	verifyWait = time.Minute
	// An unverified callback still answers this long, for a hub that is far behind.
	askingLife = 24 * time.Hour
	// A callback that we left confirms that for this long.
	leavingLife  = time.Hour
	maxFarewells = 3
	maxCallbacks = 2 * maxHubs

	// unstatedLease stands in for one that is missing, zero or unreadable.
	unstatedLease = 12 * time.Hour
	// Some hubs say ten years. A renewal shows whether they still know us.
	longestLease = 30 * 24 * time.Hour
	briefLease   = time.Minute
)

// A setback is a way in which an attempt to subscribe can fail.
type setback int

const (
	unavailable setback = iota // the hub is down or busy
	unverified                 // it accepted, and never called
	rejected                   // 400, which is also how PuSHPress says that our callback was slow
	refused
)

func (s setback) backOff() peer.BackOff {
	switch s {
	case unavailable:
		return peer.BackOff{First: 5 * time.Second, Longest: time.Hour}
	case unverified:
		return peer.BackOff{First: time.Minute, Longest: 24 * time.Hour}
	case rejected:
		return peer.BackOff{First: 30 * time.Second, Longest: 7 * 24 * time.Hour}
	default:
		return peer.BackOff{First: 6 * time.Hour, Longest: 7 * 24 * time.Hour}
	}
}

// A machine holds the rules of one subscription. Its methods run inside a
// transaction, and leave any request to their caller.
type machine struct{ push.SubscriptionEdit }

// catchUp brings the record up to date with the clock and the feed. It comes
// before every other rule: storing the record uses up its being due.
func (m machine) catchUp() {
	// The clock may have leapt while the hub's lease runs on. The request that is
	// due then asks for the same callback, which takes pushes meanwhile.
	for i := range m.Callbacks {
		c := &m.Callbacks[i]
		current := c.Hub == m.Hub && (c.Phase == push.PhaseActive || c.Phase == push.PhaseAsking)
		if current && !c.Until.After(m.Now) && m.isDue(m.Attempt) {
			c.Phase = push.PhaseAsking
			c.Until = m.Now.Add(askingLife)
		}
	}
	m.Callbacks = slices.DeleteFunc(m.Callbacks, func(c push.Callback) bool { return !c.Until.After(m.Now) })
	if offer := discover(m.Feed); !offer.Equal(m.Offer) {
		m.adopt(offer)
	}
	if m.Missed {
		m.Missed = false
		m.recheck()
	}
}

// advance takes the step that is due, and returns the request to send, if any.
func (m machine) advance(callbackBase string) (*request, error) {
	if m.Accepted && m.isDue(m.Attempt) {
		m.fail(unverified, "The hub accepted the request but never called back. Check that --public-url can be reached from the internet.")
	}
	if m.isDue(m.Attempt) {
		return m.subscribe(callbackBase)
	}
	for i := range m.Callbacks {
		if m.isDue(m.Callbacks[i].Farewell) {
			return m.unsubscribe(&m.Callbacks[i])
		}
	}
	return nil, nil
}

func (m machine) isDue(attempt push.Attempt) bool {
	return !attempt.At.IsZero() && !attempt.At.After(m.Now)
}

func (m machine) plan(at time.Time) {
	m.Attempt.At = at
	m.Attempt.Booked = false
	m.Accepted = false
	m.Rechecking = false
}

// adopt leaves what a feed no longer offers. It starts afresh if our hub is
// among that, or is failing while there is a new one to try.
func (m machine) adopt(offer push.Offer) {
	offered := func(hub, topic string) bool { return topic == offer.Topic && slices.Contains(offer.Hubs, hub) }
	m.Callbacks = slices.DeleteFunc(m.Callbacks, func(c push.Callback) bool {
		return c.Phase == push.PhaseAsking && !offered(c.Hub, c.Topic)
	})
	for i := range m.Callbacks {
		if c := &m.Callbacks[i]; c.Leased() && !offered(c.Hub, c.Topic) {
			c.Phase = push.PhaseLeaving
			c.Until = m.Now.Add(leavingLife)
			c.Farewell = push.Attempt{At: m.Now}
		}
	}
	untried := slices.IndexFunc(offer.Hubs, func(hub string) bool {
		return offer.Topic != m.Offer.Topic || !slices.Contains(m.Offer.Hubs, hub)
	})
	carryOn := offered(m.Hub, m.Offer.Topic) && (m.Problem == "" || untried < 0)
	m.Offer = offer
	if carryOn {
		return
	}
	m.Hub = ""
	m.Problem = ""
	m.Refused = false
	m.Failures = 0
	m.plan(time.Time{})
	if len(offer.Hubs) > 0 {
		m.Hub = offer.Hubs[max(0, untried)]
		m.plan(m.Now)
	}
}

func (m machine) subscribe(callbackBase string) (*request, error) {
	if mayLeave, err := m.TakeTurn(m.Hub, &m.Attempt, hubGap); !mayLeave || err != nil {
		return nil, err
	}
	// Asking again keeps the callback, so that a late verification still counts.
	// So does a recheck, or a hub that still knows us would push everything twice.
	// A renewal gets a new one (§8.2), and only then a new secret.
	i := slices.IndexFunc(m.Callbacks, func(c push.Callback) bool {
		again := c.Phase == push.PhaseAsking || (m.Rechecking && c.Phase == push.PhaseActive)
		return again && c.Hub == m.Hub && c.URL == callbackBase+c.Token
	})
	if i < 0 {
		token := strings.ToLower(rand.Text())
		m.makeRoom()
		i = len(m.Callbacks)
		m.Callbacks = append(m.Callbacks, push.Callback{
			Token: token, URL: callbackBase + token, Secret: rand.Text() + rand.Text(),
			Hub: m.Hub, Topic: m.Offer.Topic, Phase: push.PhaseAsking,
		})
	}
	if c := &m.Callbacks[i]; c.Phase == push.PhaseAsking {
		c.Until = m.Now.Add(askingLife)
	}
	// This is committed before the request leaves, so a crash loop cannot hammer the hub.
	m.plan(m.Now.Add(max(answerWait, unavailable.backOff().After(m.Failures))))
	m.Attempt.Sent++
	return &request{modeSubscribe, m.Callbacks[i], m.Attempt.Sent}, nil
}

// makeRoom forgets the oldest callback that can be spared. Its hub gets 410.
func (m machine) makeRoom() {
	if len(m.Callbacks) >= maxCallbacks {
		i := slices.IndexFunc(m.Callbacks, func(c push.Callback) bool { return c.Phase != push.PhaseActive })
		m.Callbacks = slices.Delete(m.Callbacks, i, i+1)
	}
}

func (m machine) unsubscribe(c *push.Callback) (*request, error) {
	if mayLeave, err := m.TakeTurn(c.Hub, &c.Farewell, hubGap); !mayLeave || err != nil {
		return nil, err
	}
	c.Until = m.Now.Add(leavingLife)
	c.Farewell.At = m.Now.Add(answerWait)
	c.Farewell.Sent++
	if c.Farewell.Sent == maxFarewells {
		c.Farewell.At = time.Time{} // the 410 for its next push will have to do
	}
	return &request{modeUnsubscribe, *c, c.Farewell.Sent}, nil
}

// answered takes in a hub's answer. The verification may have come first, and
// then the answer no longer matters.
func (m machine) answered(r *request, a answer) error {
	switch c := m.Callback(r.Token); {
	case c == nil:
	case r.mode == modeUnsubscribe:
		if a.problem == "" || a.setback >= rejected {
			c.Farewell.At = time.Time{}
		}
	case c.Phase != push.PhaseAsking || r.number != m.Attempt.Sent || c.Hub != m.Hub:
	case a.problem == "":
		m.plan(m.Now.Add(verifyWait))
		m.Accepted = true
	default:
		m.fail(a.setback, a.problem)
	}
	if a.pause > 0 {
		return m.PauseHub(r.Hub, a.pause)
	}
	return nil
}

// fail moves on to the next hub at once, and backs off after the last.
func (m machine) fail(kind setback, problem string) {
	m.Problem = problem
	m.Refused = kind >= rejected
	waits := m.Failures
	m.Failures++
	// A hub that still pushes is not left over an outage.
	if kind == refused || m.Lease(m.Now).Hub != m.Hub {
		hubs := m.Offer.Hubs
		next := (slices.Index(hubs, m.Hub) + 1) % len(hubs)
		m.Hub = hubs[next]
		waits /= len(hubs)
		if next > 0 {
			m.plan(m.Now)
			return
		}
	}
	m.plan(m.Now.Add(kind.backOff().After(waits)))
}

// A renewal is when to ask a hub again: soon, unless our echo of its challenge got out.
type renewal struct{ unechoed, echoed time.Time }

// verified begins a lease, or extends one: older hubs verify again unasked.
func (m machine) verified(token string, lease time.Duration) *renewal {
	lease = min(lease, longestLease)
	active := *m.Callback(token)
	active.Phase = push.PhaseActive
	active.Until = m.Now.Add(lease)
	m.Callbacks = slices.DeleteFunc(m.Callbacks, func(c push.Callback) bool {
		return c.Token == token || c.Phase == push.PhaseAsking
	})
	for i := range m.Callbacks {
		if c := &m.Callbacks[i]; c.Phase == push.PhaseActive {
			c.Phase = push.PhaseSuperseded
		}
	}
	m.Callbacks = append(m.Callbacks, active)
	m.Hub = active.Hub
	m.Problem = ""
	m.Refused = false
	m.Failures = 0

	// A hub that keeps granting seconds is asked ever less often, down to once a minute.
	m.BriefLeases++
	if lease >= briefLease {
		m.BriefLeases = 0
	}
	floor := min(time.Duration(m.BriefLeases)*time.Second, briefLease)
	wait := max(floor, lease/2+mathrand.N(lease/4))
	r := &renewal{unechoed: m.Now.Add(min(wait, answerWait)), echoed: m.Now.Add(wait)}
	m.plan(r.unechoed)
	return r
}

// echoed puts a renewal off, unless something else has been planned meanwhile.
func (m machine) echoed(r *renewal) {
	if m.Attempt.At.Equal(r.unechoed) {
		m.plan(r.echoed)
	}
}

// denied ends a callback on its hub's word (§5.2).
func (m machine) denied(token, reason string) {
	c := *m.Callback(token)
	m.forget(token)
	if c.Hub == m.Hub && (c.Phase == push.PhaseAsking || c.Phase == push.PhaseActive) {
		m.fail(refused, quoting("The hub denied the subscription", reason, &c))
	}
}

func (m machine) forget(token string) {
	m.Callbacks = slices.DeleteFunc(m.Callbacks, func(c push.Callback) bool { return c.Token == token })
}

// moveTo asks again at once if the last request may have named another public
// URL. A wrong one is the commonest cause of failure, so back-off starts over.
func (m machine) moveTo(callbackBase string) {
	here := slices.ContainsFunc(m.Callbacks, func(c push.Callback) bool { return c.URL == callbackBase+c.Token })
	if m.Hub != "" && !here {
		m.Failures = 0
		m.plan(m.Now)
	}
}
