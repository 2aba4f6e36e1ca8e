package poller

import (
	"strings"
	"time"

	"feedweir/poller/upstream"
	"feedweir/store/feeds"
)

const (
	// keptWorkarounds is short, as a server that merely hiccuped may seem to need one.
	keptWorkarounds = 7 * 24 * time.Hour
	probing         = feeds.Unconditional | feeds.Unnegotiated | feeds.Tolerant | feeds.Patient
)

// chooseWorkarounds finds out what a server cannot take, at no cost to one that is simply down.
// For a server that answers 500 to any If-None-Match:
//
//	polls 1, 2  fail
//	poll 3      probes: its one request uses every workaround, and works
//	poll 4      insists: it fails, asks again without validators, and keeps that workaround
//
// Had the server only been down, poll 4 would have worked, and kept none.
func (a *attempt) chooseWorkarounds() {
	poll := &a.claim.Feed.Poll
	a.request.Workarounds = poll.Workarounds
	a.request.Indirect = poll.Indirect
	switch {
	case poll.Failure != nil:
		a.probe = poll.Failures%2 == 0 && upstream.Mendable(poll.Failure)
		if a.probe {
			a.request.Workarounds |= probing
		}
		// One request cannot have both forms of Accept, so probes take turns.
		if a.probe && poll.Failures%4 == 0 {
			a.request.Workarounds |= feeds.AcceptHTML
		}
	case !poll.WorkaroundsUntil.IsZero() && !poll.WorkaroundsUntil.After(poll.Started):
		a.request.Workarounds = poll.Workarounds & feeds.Challenged
		a.request.Insist = true
	}
}

// learnWorkarounds keeps those that a successful poll needed. It returns a remark if any is new.
func (a *attempt) learnWorkarounds(poll *feeds.PollState, now time.Time) string {
	used := a.reply.Workarounds
	had := poll.Workarounds
	poll.Indirect = a.reply.Indirect
	switch {
	case a.probe:
		poll.WorkaroundsUntil = now
		return ""
	case used == 0:
		poll.WorkaroundsUntil = time.Time{}
	case used != had || a.request.Insist:
		poll.WorkaroundsUntil = now.Add(keptWorkarounds)
	}
	poll.Workarounds = used
	if used&^had == 0 {
		return ""
	}
	return "The server cannot take the usual request, so it is asked " + describe(used) + "."
}

func describe(used feeds.Workarounds) string {
	var ways []string
	for _, w := range []struct {
		feeds.Workarounds
		way string
	}{
		{feeds.Unconditional, "without validators"},
		{feeds.Unnegotiated, "for any type, uncompressed"},
		{feeds.AcceptHTML, "with text/html among the types"},
		{feeds.Tolerant, "over HTTP/1.1, with older TLS and odd headers allowed"},
		{feeds.Patient, "with a longer timeout"},
		{feeds.Challenged, "with Digest authentication"},
	} {
		if used&w.Workarounds != 0 {
			ways = append(ways, w.way)
		}
	}
	return strings.Join(ways, ", and ")
}
