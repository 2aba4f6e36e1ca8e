package feeds

import "strings"

// ViewMark starts the id of a view. It is not in the alphabet of other ids, and sorts before it.
const ViewMark = "0"

// NewViewID returns an unguessable id for a view.
func NewViewID() string { return ViewMark + NewID()[len(ViewMark):] }

// IsView reports whether an id is a view's: a feed that is made from others, and has no publisher.
func IsView(id string) bool { return strings.HasPrefix(id, ViewMark) }

// IsView reports whether the feed is a view.
func (f *Feed) IsView() bool { return IsView(f.ID) }
