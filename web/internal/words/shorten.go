package words

// Shorten cuts a text to a number of characters, and marks the cut.
func Shorten(text string, most int) string {
	for at := range text {
		most--
		if most < 0 {
			return text[:at] + "…"
		}
	}
	return text
}
