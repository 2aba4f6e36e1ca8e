package engine

// A Table is a named set of records. The names are part of the stored format.
type Table string

// The tables, with what their keys are.
const (
	Feeds     Table = "feeds"     // feed id
	Addresses Table = "addresses" // digest of an address and its credentials
	Listing   Table = "listing"   // index, what it is ordered by, feed id
	Bodies    Table = "bodies"    // feed id
	Originals Table = "originals" // feed id
	Ledgers   Table = "ledgers"   // feed id
	Journals  Table = "journals"  // feed id
	Archive   Table = "archive"   // feed id, version
	Entries   Table = "entries"   // feed id, number of a pack of entries
	Hosts     Table = "hosts"     // host
	Queue     Table = "queue"     // host, priority, time, feed id
	Outbox    Table = "changes"   // feed id; the feeds that WebSub must look at again
	Log       Table = "log"       // number; the change log
	Hours     Table = "hours"     // hour
	Meta      Table = "singles"   // name; counters, leases and other single records

	Subscriptions Table = "subscriptions" // ours, at publishers' hubs
	Subscribers   Table = "subscribers"   // readers', at our hub
	Verifications Table = "verifications" // requests to our hub, not yet confirmed
	Callbacks     Table = "callbacks"     // tokens of our callbacks
	Hubs          Table = "hubs"          // publishers' hubs that asked us to wait

	Webhooks Table = "webhooks" // webhook id
	Refused  Table = "refused"  // webhook id, event id; the events that were set aside
	Alerts   Table = "alerts"   // feed id; what was told of a feed's health
	Checks   Table = "checks"   // feed id; when its health is next looked at

	Keys    Table = "keys"    // reader keys
	Grants  Table = "grants"  // what keys read and follow, and readers' addresses
	Logins  Table = "logins"  // the operator's logins, and the forms that were sent
	Imports Table = "imports" // imports and bulk changes

	Lists    Table = "lists"    // name; lists of feeds that stay in force
	Articles Table = "articles" // pages that are fetched for their full text

	Views      Table = "views"       // view id; what a view is made of
	ViewStates Table = "view_states" // view id
	ViewClaims Table = "view_claims" // view id, shard
)

// Tables lists every table.
func Tables() []Table {
	return []Table{
		Feeds, Addresses, Bodies, Originals, Ledgers, Journals, Archive, Hosts, Queue, Outbox, Log, Hours, Meta,
		Subscriptions, Subscribers, Verifications, Callbacks, Hubs, Webhooks, Alerts, Keys, Logins, Imports,
		Views, ViewStates, ViewClaims, Listing, Entries, Grants, Refused, Lists, Articles, Checks,
	}
}

// Timed reports whether the table's records may have a due time.
func (t Table) Timed() bool {
	switch t {
	case Archive, Hosts, Outbox, Hours, Subscriptions, Subscribers, Verifications, Callbacks, Hubs, Webhooks, Alerts, Logins, Imports, Refused, Lists, Articles, Entries, Checks:
		return true
	default:
		return false
	}
}
