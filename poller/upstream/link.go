package upstream

import (
	"iter"
	"net/url"
	"slices"
	"strings"

	"feedweir/store"
)

const maxHubs = 8

// webSubLinks finds the hubs and the first self address in Link headers
// (RFC 8288). It keeps only http and https URLs.
func webSubLinks(base *url.URL, lines []string) (hubs []string, self string) {
	for _, line := range lines {
		for reference, parameters := range links(line) {
			relations := relationsOf(parameters)
			isHub, isSelf := slices.Contains(relations, "hub"), slices.Contains(relations, "self")
			if !isHub && !isSelf {
				continue
			}
			target := absolute(base, reference)
			if isHub && target != "" && len(hubs) < maxHubs && !slices.Contains(hubs, target) {
				hubs = append(hubs, target)
			}
			if isSelf && self == "" {
				self = target
			}
		}
	}
	return hubs, self
}

// links yields each link's target and the parameters that follow it.
func links(line string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for rest := line; ; {
			_, rest, _ = strings.Cut(rest, "<")
			reference, after, ok := strings.Cut(rest, ">")
			if !ok {
				return
			}
			end := indexOutsideQuotes(after, ",<")
			if !yield(strings.TrimSpace(reference), after[:end]) {
				return
			}
			rest = after[end:]
		}
	}
}

// relationsOf returns the words of the first rel. A link with an anchor has
// none, as it speaks of another resource.
func relationsOf(parameters string) []string {
	var relations []string
	for parameter := range splitOutsideQuotes(parameters, ";") {
		switch name, value := cutParameter(parameter); {
		case name == "anchor" && value != "":
			return nil
		case name == "rel" && relations == nil:
			relations = strings.Fields(strings.ToLower(strings.Trim(value, "'")))
		}
	}
	return relations
}

// absolute keeps the spelling of a reference that is absolute already: hubs
// compare topics byte for byte.
func absolute(base *url.URL, reference string) string {
	target, err := url.Parse(reference)
	if err != nil || (target.Host == "" && target.Path == "" && target.RawQuery == "") {
		return "" // an empty reference would hand a hub our own URL, tokens and all
	}
	if !target.IsAbs() {
		target = base.ResolveReference(target)
		reference = target.String()
	}
	if !isWeb(target) || len(reference) > store.MaxURLLength {
		return ""
	}
	return reference
}

// cutParameter splits name=value, giving the name in lower case and the value
// without its quotes.
func cutParameter(parameter string) (name, value string) {
	name, value, _ = strings.Cut(parameter, "=")
	return strings.ToLower(strings.TrimSpace(name)), strings.Trim(value, " \t\"")
}

func splitOutsideQuotes(s, separators string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := s; ; {
			end := indexOutsideQuotes(rest, separators)
			if !yield(rest[:end]) || end == len(rest) {
				return
			}
			rest = rest[end+1:]
		}
	}
}

// indexOutsideQuotes finds the first separator that is not in a quoted string,
// or else the end of s.
func indexOutsideQuotes(s, separators string) int {
	quoted := false
	for i := 0; i < len(s); i++ {
		switch {
		case quoted && s[i] == '\\':
			i++
		case s[i] == '"':
			quoted = !quoted
		case !quoted && strings.IndexByte(separators, s[i]) >= 0:
			return i
		}
	}
	return len(s)
}
