package feeds

import (
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// A folder is a path of names. As text, a slash that stands alone parts the
// names, so "Music / AC/DC" has two. One that belongs to a name is written \/.

// ParseFolder reads a folder as FormatFolder or a person wrote it. It is empty if the text names none.
func ParseFolder(text string) []string {
	var folder, words []string
	for _, word := range append(strings.Fields(text), "/") {
		switch {
		case word == "/":
			folder = append(folder, strings.Join(words, " "))
			words = nil
		case isSlash(word):
			words = append(words, word[1:])
		default:
			words = append(words, word)
		}
	}
	return CleanFolder(folder)
}

// FormatFolder writes a folder so that ParseFolder reads it back.
func FormatFolder(folder []string) string {
	names := CleanFolder(folder)
	for i, name := range names {
		words := strings.Fields(name)
		for k, word := range words {
			if isSlash(word) {
				words[k] = `\` + word
			}
		}
		names[i] = strings.Join(words, " ")
	}
	return strings.Join(names, " / ")
}

// isSlash reports whether a word is a slash after any number of backslashes.
func isSlash(word string) bool { return strings.TrimLeft(word, `\`) == "/" }

// CleanFolder returns the one spelling of a folder: no empty names, single spaces, and composed accents.
func CleanFolder(folder []string) []string {
	var clean []string
	for _, name := range folder {
		if name := cleanName(name); name != "" {
			clean = append(clean, name)
		}
	}
	return clean
}

func cleanName(name string) string { return norm.NFC.String(strings.Join(strings.Fields(name), " ")) }

// Within reports whether a folder is another, or lies inside it. Nothing is within the empty folder.
func Within(folder, outer []string) bool {
	folder, outer = CleanFolder(folder), CleanFolder(outer)
	return len(outer) > 0 && len(outer) <= len(folder) && slices.Equal(outer, folder[:len(outer)])
}

// FiledUnder reports whether any of a feed's folders is within any of the wanted.
func FiledUnder(filed, wanted [][]string) bool {
	return slices.ContainsFunc(filed, func(folder []string) bool {
		return slices.ContainsFunc(wanted, func(outer []string) bool { return Within(folder, outer) })
	})
}

// JoinFolders returns the first list, with those of the second that it lacks, cleaned.
// The empty folder is the top level, where a feed may be listed beside its folders.
func JoinFolders(folders, more [][]string) [][]string {
	for _, given := range more {
		folder := CleanFolder(given)
		same := func(filed []string) bool { return slices.Equal(CleanFolder(filed), folder) }
		if (len(folder) > 0 || len(given) == 0) && !slices.ContainsFunc(folders, same) {
			folders = append(slices.Clip(folders), folder)
		}
	}
	return folders
}
