package engine

import (
	"fmt"
	"slices"
)

// FormatVersion numbers the layout and meaning of the stored records.
const FormatVersion = 3

// CheckFormat refuses data that a later release wrote.
func CheckFormat(found int) error {
	if found > FormatVersion {
		return fmt.Errorf("the data has format version %d, but this feedweir only knows up to %d: run a newer release", found, FormatVersion)
	}
	return nil
}

// TablesOf lists the tables that a format version has.
func TablesOf(format int) []Table {
	return slices.DeleteFunc(Tables(), func(t Table) bool { return t.since() > format })
}

func (t Table) since() int {
	switch t {
	case Feeds, Addresses, Bodies, Originals, Ledgers, Journals, Archive, Hosts, Queue, Outbox, Hours, Meta,
		Subscriptions, Subscribers, Verifications, Callbacks, Hubs, Keys, Logins, Imports:
		return 1
	case Log, Webhooks, Alerts, Views, ViewStates, ViewClaims, Listing:
		return 2
	default:
		return 3
	}
}
