package article

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
)

// content is how much some HTML gives a reader.
type content struct {
	words    []string
	pictures int
}

var media = cascadia.MustCompile("img, video, audio, iframe")

func contentOf(markup string) content {
	doc, err := html.Parse(strings.NewReader(markup))
	if err != nil { // nested too deep
		return content{words: wordsOf(markup)}
	}
	return content{wordsOf(textOf(doc)), len(media.MatchAll(doc))}
}

var (
	passwordField = cascadia.MustCompile("input[type=password i]")
	wallAddress   = regexp.MustCompile(`(?i)(^|[./])(consent|guce|cookiewall|log-?in|sign-?in|sign_in|sso|captcha)([./]|$)`)
	wallPhrase    = regexp.MustCompile(`\b(cookies?|consent\w*|einwillig\w+|zustimm\w+|toestemming|captcha|` +
		`(log|sign) in|subscribe|subscribers?|password|passwort|mot de passe|contraseña|anmelden|` +
		`enable javascript|javascript is (disabled|required)|your browser|you are (a )?human|not a robot|access denied|just a moment)\b`)
)

// wallSigns are what suggests that a page stands before the article.
type wallSigns struct {
	address  bool // it was redirected to a login or the like
	password bool
	phrases  bool // the page as a whole is short, and about cookies or logging in
}

func wallSignsOf(doc *html.Node, address string) wallSigns {
	signs := wallSigns{password: has(doc, passwordField), phrases: readsLikeWall(wordsOf(textOf(doc)))}
	if u, err := url.Parse(address); err == nil {
		signs.address = wallAddress.MatchString(u.Hostname() + u.Path)
	}
	return signs
}

// readsLikeWall reports whether a text is short, and has a wall's phrase in each few sentences.
func readsLikeWall(words []string) bool {
	const longest, wordsPerPhrase = 800, 60
	return len(words) <= longest && wordsPerPhrase*len(wallPhrase.FindAllString(strings.Join(words, " "), -1)) > len(words)
}

// judge says why an article is not worth more than the summary, if it is not.
func judge(article content, hints Hints, signs wallSigns) error {
	const (
		shortest = 25  // words; fewer are a notice, unless there is a picture
		brief    = 100 // words; many a real article has a login form beside it
	)
	summary := contentOf(hints.Summary)
	// An article may well be about cookies, but then so is its entry.
	onTopic := covers(article.words, slices.Concat(wordsOf(hints.Title), summary.words))
	walled := signs.address || readsLikeWall(article.words) || len(article.words) < brief && (signs.password || signs.phrases)
	if walled && !onTopic {
		return ErrWall
	}
	moreText := len(article.words) >= shortest && len(article.words) > len(summary.words)+max(len(summary.words)/10, shortest/2)
	morePictures := article.pictures > summary.pictures && len(article.words) >= len(summary.words)
	switch {
	case walled && readsLikeWall(without(article.words, summary.words)) && len(article.words) < len(summary.words)+brief:
		return ErrWall // the summary again, and an offer
	case !moreText && !morePictures:
		return ErrNoBetter
	}
	return nil
}

// covers reports whether a text has most of the wanted words.
func covers(text, wanted []string) bool {
	return 3*len(without(wanted, text)) < len(wanted)
}

// without returns the words that are not among others.
func without(words, others []string) []string {
	known := make(map[string]bool, len(others))
	for _, word := range others {
		known[word] = true
	}
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool { return known[word] })
}
