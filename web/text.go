package web

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/collate"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"
)

// plainLetters spells what Unicode does not take apart into a letter and a mark.
var plainLetters = strings.NewReplacer("ø", "o", "ł", "l", "đ", "d", "ı", "i", "æ", "ae", "œ", "oe", "’", "'")

// fold takes case and accents out of a text, so that "emile" finds "Émile".
func fold(text string) string {
	if !strings.ContainsFunc(text, func(c rune) bool { return c >= utf8.RuneSelf }) {
		return strings.ToLower(text)
	}
	return plainLetters.Replace(strings.Map(func(c rune) rune {
		if unicode.Is(unicode.Mn, c) {
			return -1
		}
		return c
	}, norm.NFKD.String(cases.Fold().String(text))))
}

// sortFolders puts each folder's name right before those of the folders in it.
func sortFolders(names []string) {
	order := collate.New(language.Und, collate.Loose, collate.Numeric)
	slices.SortStableFunc(names, func(a, b string) int {
		return slices.CompareFunc(strings.Split(a, folderJoint), strings.Split(b, folderJoint), order.CompareString)
	})
}
