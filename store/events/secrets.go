package events

import (
	"cmp"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/mask"
)

const hiddenText = "***"

// shortestSecret is a length below which a text turns up by chance.
const shortestSecret = 6

var (
	secretName = regexp.MustCompile(`(?i)(?:token|secret|password|passwd|signature|credential|session)|` +
		`(?:^|[^a-z]|api|access|app|auth|feed|private|rss|user)(?:key|auth|pass|pwd|sig|code|hash)(?:$|[^a-z])`)
	plainWord = regexp.MustCompile(`^[a-z]{1,11}$`)
	// These name what is public, however random they look.
	publicName = regexp.MustCompile(`^(?:channel|playlist)_id$`)
	uuid       = regexp.MustCompile(`(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
)

// secrets are a feed's credentials and the tokens in its addresses, longest
// first. Publishers repeat them in links, and a relative link inherits them.
type secrets []string

func secretsOf(feed *feeds.Feed) secrets {
	request := &feed.Settings.Request
	found := []string{request.Password, request.Bearer}
	if request.Password == "" || mask.LooksRandom(request.Username) {
		found = append(found, request.Username)
	}
	for _, header := range request.Headers {
		found = append(append(found, header.Value), tokensIn(header.Value)...)
	}
	for cookie := range strings.SplitSeq(request.Cookie, ";") {
		found = append(found, secretsOfPair(cookie)...)
	}
	for _, address := range append(slices.Clip(feed.Former), feed.URL) {
		path, query, _ := strings.Cut(address, "?")
		if parts := strings.SplitN(path, "/", 4); len(parts) == 4 {
			found = append(found, tokensIn(parts[3])...)
		}
		for pair := range strings.FieldsFuncSeq(query, func(c rune) bool { return c == '&' || c == ';' }) {
			found = append(found, secretsOfPair(pair)...)
		}
	}
	var spellings secrets
	for _, secret := range found {
		if len(secret) >= shortestSecret {
			plain, _ := url.PathUnescape(secret) // failing that, it is not escaped
			plain = cmp.Or(plain, secret)
			spellings = append(spellings, secret, plain, url.QueryEscape(plain), html.EscapeString(plain))
		}
	}
	slices.SortFunc(spellings, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(spellings)
}

// secretsOfPair is choosier than mask.Replace: to take "golang" out of every entry
// of ?name=golang would do more harm than to hide it in the address.
func secretsOfPair(pair string) []string {
	switch name, value, _ := strings.Cut(strings.TrimSpace(pair), "="); {
	case publicName.MatchString(name):
		return nil
	case value != "" && secretName.MatchString(name) && !plainWord.MatchString(value):
		return []string{value}
	default:
		return tokensIn(pair)
	}
}

// tokensIn returns the parts of a text that look random.
func tokensIn(text string) []string {
	tokens := uuid.FindAllString(text, -1)
	for word := range strings.FieldsFuncSeq(text, func(c rune) bool { return strings.ContainsRune("/.=, ", c) }) {
		mixed := strings.ContainsAny(word, "0123456789") && word != strings.ToLower(word) && word != strings.ToUpper(word)
		if mixed && len(word) >= 20 || slices.ContainsFunc(strings.FieldsFunc(word, isJoint), mask.LooksRandom) {
			tokens = append(tokens, word)
		}
	}
	return tokens
}

func isJoint(c rune) bool { return c == '-' || c == '_' || c == '%' }

// from takes the secrets out of a text.
func (s secrets) from(text string) string {
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, hiddenText)
	}
	return text
}

func (s secrets) fromAddress(address string) string {
	return mask.Replace(s.from(address), func(string) string { return hiddenText })
}

func (s secrets) fromItem(item *document.Item) {
	if len(s) == 0 {
		return
	}
	texts := []*string{
		&item.ID, &item.URL, &item.ExternalURL, &item.Title, &item.ContentHTML, &item.ContentText, &item.Summary, &item.Image, &item.BannerImage,
	}
	for i := range item.Authors {
		texts = append(texts, &item.Authors[i].Name, &item.Authors[i].URL, &item.Authors[i].Avatar)
	}
	for i := range item.Attachments {
		texts = append(texts, &item.Attachments[i].URL, &item.Attachments[i].Title)
	}
	for i := range item.Tags {
		texts = append(texts, &item.Tags[i])
	}
	for _, text := range texts {
		*text = s.from(*text)
	}
}
