package store

import "feedweir/store/internal/bulk"

// Patch and the other types of a change to many feeds are documented in internal/bulk.
type (
	Patch      = bulk.Patch
	BulkChange = bulk.Change
	BulkSkip   = bulk.Skip
	BulkRules  = bulk.Rules
)

// TopicBulkChanges says that a change to many feeds began or finished.
const TopicBulkChanges = bulk.Topic
