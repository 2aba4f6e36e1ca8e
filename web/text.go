package web

import (
	"slices"
	"strings"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"
)

// plainLetters spells what Unicode does not take apart into a letter and a mark.
// sortFolders puts each folder's name right before those of the folders in it.
func sortFolders(names []string) {
	order := collate.New(language.Und, collate.Loose, collate.Numeric)
	slices.SortStableFunc(names, func(a, b string) int {
		return slices.CompareFunc(strings.Split(a, folderJoint), strings.Split(b, folderJoint), order.CompareString)
	})
}
