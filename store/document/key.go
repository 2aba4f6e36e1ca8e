package document

// KeyOf returns the Key of an entry that is alone in its document with an id.
func KeyOf(id string) Sum { return sumOf([]byte(id)) }
