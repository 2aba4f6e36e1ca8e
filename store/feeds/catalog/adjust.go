package catalog

import "slices"

// Adjust adds an observer that may change the feed, and so runs before the others. It is for while the store is being opened.
func (w *Writer) Adjust(observer Observer) { w.observers = slices.Insert(w.observers, 0, observer) }
