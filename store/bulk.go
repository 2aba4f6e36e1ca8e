package store

import "feedweir/store/internal/bulk"

// A change to many feeds.
type (
	Patch      = bulk.Patch
	BulkChange = bulk.Change
	BulkSkip   = bulk.Skip
	BulkRules  = bulk.Rules
)

// TopicBulkChanges says that a change to many feeds began or finished.
const TopicBulkChanges = bulk.Topic
