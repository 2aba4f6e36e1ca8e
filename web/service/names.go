package service

import (
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"feedweir/store/feeds"
	"feedweir/web/internal/words"
)

// originOf returns a URL's scheme and host in their normal form.
func originOf(address string) string {
	scheme, _, _ := strings.Cut(address, ":")
	return strings.ToLower(scheme) + "://" + feeds.HostOf(address)
}

// webLink returns an address that is safe to link to, or "".
func webLink(address string) string {
	if u, err := url.Parse(address); err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" || u.User != nil {
		return ""
	}
	return address
}

const (
	maxName    = 1000 // characters of a title or a folder's name
	maxFolders = 100  // of one feed
	maxDepth   = 256  // of a folder, as in an import
)

func checkNames(title string, folders [][]string) error {
	if len(folders) > maxFolders {
		return Invalid("a feed may be in at most %d folders", maxFolders)
	}
	for _, folder := range folders {
		if err := checkDepth(folder); err != nil {
			return err
		}
	}
	names := slices.Concat(folders...)
	if slices.ContainsFunc(names, func(name string) bool { return strings.TrimSpace(name) == "" }) {
		return Invalid("a folder needs a name")
	}
	if slices.ContainsFunc(append(names, title), func(name string) bool { return utf8.RuneCountInString(name) > maxName }) {
		return Invalid("a title or a folder's name may have at most %s characters", words.Number(maxName))
	}
	return nil
}

func checkDepth(folder []string) error {
	if len(folder) > maxDepth {
		return Invalid("folders may be nested at most %d deep", maxDepth)
	}
	return nil
}

// checkFolder is for a place where the top level would mean nothing.
func checkFolder(folder []string) error {
	if len(folder) == 0 {
		return Invalid("a folder needs a name")
	}
	return checkNames("", [][]string{folder})
}

// tidyName makes a name one line of valid text, cut to maxName.
func tidyName(name string) string {
	name = strings.Map(func(c rune) rune {
		if unicode.IsControl(c) {
			return ' '
		}
		return c
	}, name)
	if utf8.RuneCountInString(name) > maxName {
		name = string([]rune(name)[:maxName])
	}
	return strings.TrimSpace(name)
}

// sortFolders puts each folder's name right before those of the folders in it.
func sortFolders(names []string) {
	order := collate.New(language.Und, collate.Loose, collate.Numeric)
	paths := map[string][]string{}
	for _, name := range names {
		paths[name] = feeds.ParseFolder(name)
	}
	slices.SortStableFunc(names, func(a, b string) int { return slices.CompareFunc(paths[a], paths[b], order.CompareString) })
}
