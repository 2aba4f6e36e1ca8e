package poller

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"feedweir/poller/upstream"
	"feedweir/store/document"
	"feedweir/store/feeds"
)

const distrustFor = 90 * 24 * time.Hour

// conclude records what a poll showed, and plans the next. It does no I/O: it
// runs inside the transaction that stores the document.
func (p *Poller) conclude(a *attempt, feed *feeds.Feed, journal *feeds.Journal, change feeds.Change) {
	now := p.store.Now()
	fetch := feeds.Fetch{At: a.claim.Feed.Poll.Started, Status: a.reply.Status, Bytes: a.reply.WireBytes, Took: a.took, New: change.New}
	if a.audit {
		feed.Poll.Audited = now
	}
	switch failure := a.failure(change); {
	case a.trial && (failure != nil || change.Doubted):
		fetch.Outcome = feeds.OutcomeFailed
		fetch.Message = noteFailedTrial(feed, failure, now)
		p.replan(feed, journal)
	case failure != nil:
		fetch.Outcome = feeds.OutcomeFailed
		fetch.Message = failure.Message
		noteFailure(feed, failure, now)
		a.noteLeads(feed, now)
		p.planRetry(feed, now, a.reply.Wait)
	default:
		previous := feed.Poll.Succeeded
		fetch.Outcome, fetch.Message = a.noteSuccess(feed, change, now)
		p.plan(feed, journal, now, a.earlyPoll(feed, change, now.Sub(previous)), p.readers(a, feed, journal, now))
	}
	journal.Record(fetch)
}

func (a *attempt) failure(change feeds.Change) *feeds.Failure {
	switch failure := a.reply.Failure; {
	case failure != nil && a.reply.Body != nil && change.Rejected == nil && a.reply.Wait == 0 && failure.Cause != feeds.CauseGone:
		return nil // the error came with a feed, and does not ask us to stop or wait
	case failure != nil || change.Rejected == nil:
		return failure
	}
	failure := &feeds.Failure{Cause: feeds.CauseNotFeed, Message: change.Rejected.Error(), Status: a.reply.Status}
	if errors.Is(change.Rejected, document.ErrLimit) {
		failure.Cause = feeds.CauseTooLarge
	} else if len(a.named) > 0 && !a.claim.Feed.Settings.Request.Private() {
		failure.Message += namesFeed + withoutSecrets(a.named[0])
	}
	return failure
}

func noteFailure(feed *feeds.Feed, failure *feeds.Failure, now time.Time) {
	poll := &feed.Poll
	poll.Failures++
	if poll.Failures == 1 {
		poll.FailingSince = now
	}
	poll.Failure = failure
	poll.Gone = failure.Cause == feeds.CauseGone && !awaitsTrial(poll)
	poll.MovedTo = ""
	poll.Moves = 0
}

// noteSuccess returns the outcome, and a remark for the operator if there is one.
func (a *attempt) noteSuccess(feed *feeds.Feed, change feeds.Change, now time.Time) (feeds.Outcome, string) {
	poll := &feed.Poll
	lied := a.provesLie(feed, change)
	poll.Failure = nil
	poll.Failures = 0
	poll.FailingSince = time.Time{}
	poll.Gone = false
	poll.Succeeded = now
	feed.Search = feeds.Search{}
	learned := a.learnWorkarounds(poll, now)
	if a.reply.Failure != nil {
		// Neither the validators of an error nor its address are worth keeping.
		poll.ErrorStatus = a.reply.Status
		return outcomeOf(&a.reply, change), fmt.Sprintf("The feed came with the error status %d, so its entries were added and none was removed.", a.reply.Status)
	}
	poll.ErrorStatus = 0
	noteDoubt(poll, change)
	if change.Doubted {
		return feeds.OutcomeDoubted, "The document was empty or older than our copy. It is believed if it keeps coming."
	}

	a.keepValidators(poll, change, now)
	if change.New > 0 && !change.First {
		// News that no push brought shows that pushes fail, unless a ping announced it.
		feed.Push.Proven = a.claim.Nudged && !feed.Push.Until.IsZero()
	}
	remark := cmp.Or(a.followMove(feed), a.followAnnouncement(feed, change, now), learned)
	switch {
	case lied:
		poll.DistrustedUntil = now.Add(distrustFor)
		remark = "The feed changed while its server kept answering 304, so polls are unconditional for now."
	case change.TurnedOver:
		remark = "Every entry was new, so some may have been missed."
	case change.Truncated:
		remark = "The document was cut off. Its whole entries were kept."
	}
	return outcomeOf(&a.reply, change), remark
}

func outcomeOf(reply *upstream.Reply, change feeds.Change) feeds.Outcome {
	switch {
	case reply.NotModified:
		return feeds.OutcomeNotModified
	case change.Changed:
		return feeds.OutcomeChanged
	default:
		return feeds.OutcomeUnchanged
	}
}

func noteDoubt(poll *feeds.PollState, change feeds.Change) {
	switch {
	case change.Doubted:
		poll.Doubts++
		return
	case poll.Doubts > 0 && !change.Changed:
		poll.Flaps++ // our copy is back, so the doubt was right
	case change.Changed:
		poll.Flaps /= 2
	}
	poll.Doubts = 0
}

func (a *attempt) keepValidators(poll *feeds.PollState, change feeds.Change, now time.Time) {
	reply := &a.reply
	if reply.HasFresh || !reply.NotModified {
		poll.Fresh = reply.Fresh
	}
	switch {
	case reply.NotModified:
		if reply.ETag != "" {
			poll.ETag = reply.ETag
		}
		if reply.LastModified != "" {
			poll.LastModified = reply.LastModified
		}
	case change.Truncated:
		// With its validators, 304s would hide the rest for good. If the very
		// same bytes come again, the store does not call them truncated.
	default:
		poll.ETag = reply.ETag
		poll.LastModified = reply.LastModified
		poll.Audited = now
	}
}

// provesLie reports whether an unconditional poll found news that the last
// conditional one should have.
func (a *attempt) provesLie(feed *feeds.Feed, change feeds.Change) bool {
	poll := &feed.Poll
	if change.New+change.Edited == 0 || (!a.audit && !poll.DistrustedUntil.After(poll.Started)) {
		return false
	}
	if a.reply.ETag == poll.ETag && a.reply.LastModified == poll.LastModified {
		return true
	}
	// Posts are often dated some hours before they appear.
	backdated := feed.Edition.LastNew.Before(poll.Succeeded.Add(-12 * time.Hour))
	return a.audit && change.New > 0 && backdated
}

// earlyPoll returns a reason to poll sooner than the strategy would, if there is one.
func (a *attempt) earlyPoll(feed *feeds.Feed, change feeds.Change, sinceLast time.Duration) *earlyPoll {
	switch {
	case change.Doubted:
		return &earlyPoll{0, "The last document looked outdated, so it is checked again soon."}
	case awaitsTrial(&feed.Poll):
		return &earlyPoll{0, "The feed names a new address, which is checked soon."}
	case change.TurnedOver:
		return &earlyPoll{sinceLast / 3, "Every entry of the last document was new, so the feed is polled sooner."}
	case a.claim.Nudged && !change.Changed:
		return &earlyPoll{0, "The hub announced a change that the feed does not show yet."}
	default:
		return nil
	}
}
