package store

import (
	"time"

	"feedweir/store/internal/accounts"
	"feedweir/store/internal/backup"
	"feedweir/store/internal/catalog"
	"feedweir/store/internal/db"
	"feedweir/store/internal/engine"
	"feedweir/store/internal/history"
	"feedweir/store/internal/hosts"
	"feedweir/store/internal/imports"
	"feedweir/store/internal/model"
	"feedweir/store/internal/polls"
	"feedweir/store/internal/push"
	"feedweir/store/internal/tally"
)

// A Feed and its parts.
type (
	Feed         = model.Feed
	Settings     = model.Settings
	Request      = model.Request
	Header       = model.Header
	Address      = model.Address
	State        = model.State
	Version      = model.Version
	Edition      = model.Edition
	OriginalInfo = model.OriginalInfo
	ArchiveInfo  = model.ArchiveInfo
	Change       = model.Change
	Headline     = model.Headline
	PollState    = model.PollState
	Plan         = model.Plan
	Planner      = model.Planner
	PushState    = model.PushState
	Audience     = model.Audience
	Readers      = model.Readers
	Failure      = model.Failure
	Cause        = model.Cause
	Journal      = model.Journal
	Fetch        = model.Fetch
	Outcome      = model.Outcome
	Post         = model.Post
	Week         = model.Week
)

// The limits and values of those parts.
const (
	MaxURLLength       = model.MaxURLLength
	StatePending       = model.StatePending
	StatePushed        = model.StatePushed
	StatePolled        = model.StatePolled
	StateFailing       = model.StateFailing
	StatePaused        = model.StatePaused
	StateGone          = model.StateGone
	StateIdle          = model.StateIdle
	CauseRefused       = model.CauseRefused
	CauseUnreachable   = model.CauseUnreachable
	CauseTimeout       = model.CauseTimeout
	CauseStatus        = model.CauseStatus
	CauseNotFound      = model.CauseNotFound
	CauseGone          = model.CauseGone
	CauseRateLimited   = model.CauseRateLimited
	CauseRedirect      = model.CauseRedirect
	CauseTooLarge      = model.CauseTooLarge
	CauseBroken        = model.CauseBroken
	CauseNotFeed       = model.CauseNotFeed
	OutcomeChanged     = model.OutcomeChanged
	OutcomeUnchanged   = model.OutcomeUnchanged
	OutcomeNotModified = model.OutcomeNotModified
	OutcomeDoubted     = model.OutcomeDoubted
	OutcomeFailed      = model.OutcomeFailed
)

// What the operations take and give.
type (
	DamagedRecord = db.DamagedRecord

	Host   = hosts.Host
	Flight = hosts.Flight
	Pause  = hosts.Pause

	Enrolment = catalog.Enrolment
	Visit     = catalog.Visit

	Arrival  = history.Arrival
	Content  = history.Content
	Bytes    = history.Bytes
	Reading  = history.Reading
	Original = history.Original

	Claim = polls.Claim
	Pace  = polls.Pace

	Subscription       = push.Subscription
	SubscriptionState  = push.SubscriptionState
	SubscriptionRecord = push.SubscriptionRecord
	SubscriptionEdit   = push.SubscriptionEdit
	Offer              = push.Offer
	Attempt            = push.Attempt
	Callback           = push.Callback
	Phase              = push.Phase
	Subscriber         = push.Subscriber
	Intent             = push.Intent
	Verification       = push.Verification
	HubLimits          = push.HubLimits
	Ticket             = push.Ticket
	Delivery           = push.Delivery
	DeliveryResult     = push.DeliveryResult

	Key = accounts.Key

	Import     = imports.Import
	ImportItem = imports.ImportItem
	Skip       = imports.Skip

	Tally = tally.Tally
	Hour  = tally.Hour

	BackupSummary = backup.Summary
)

// The lengths of claims, and the states of subscriptions.
const (
	Lease = db.Lease

	VerificationLease   = push.VerificationLease
	SubscriptionPending = push.SubscriptionPending
	SubscriptionActive  = push.SubscriptionActive
	SubscriptionFailing = push.SubscriptionFailing
	SubscriptionRefused = push.SubscriptionRefused
	SubscriptionSkipped = push.SubscriptionSkipped
	SubscriptionLeaving = push.SubscriptionLeaving
	PhaseAsking         = push.PhaseAsking
	PhaseActive         = push.PhaseActive
	PhaseSuperseded     = push.PhaseSuperseded
	PhaseLeaving        = push.PhaseLeaving
)

// The errors that callers tell apart.
var (
	ErrNotFound = db.ErrNotFound
	ErrDamaged  = db.ErrDamaged
	ErrBusy     = db.ErrBusy

	ErrDiskFull = engine.ErrDiskFull
	ErrLost     = engine.ErrLost

	ErrBadAddress = model.ErrBadAddress

	ErrFull      = catalog.ErrFull
	ErrDuplicate = catalog.ErrDuplicate

	ErrNoCopy = history.ErrNoCopy

	ErrHubFull = push.ErrHubFull

	ErrBadBackup    = backup.ErrBadBackup
	ErrNotEmpty     = backup.ErrNotEmpty
	ErrHalfRestored = backup.ErrHalfRestored
)

// ParseAddress reads a feed's address as people and programs write it. Errors never quote it.
func ParseAddress(typed string) (Address, error) { return model.ParseAddress(typed) }

// HostOf returns the host of a URL, which is the only part of it that is safe to log.
func HostOf(rawURL string) string { return model.HostOf(rawURL) }

// LogID shortens a feed's id to what may be logged.
func LogID(id string) string { return model.LogID(id) }

// KeyID returns the id of the key that has a secret.
func KeyID(secret string) string { return model.Digest(secret) }

// States lists every state.
func States() []State { return model.States() }

// DelayBounds returns the upper bounds of all but the last of Tally.Delays.
func DelayBounds() []time.Duration { return tally.DelayBounds() }
