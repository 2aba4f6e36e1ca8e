package upstream

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/icholy/digest"

	"feedweir/store/feeds"
)

// A login is where a fetch stands with the feed's user name and password.
type login struct {
	answer   string // to the challenge of the URL that is being asked
	withheld bool   // a redirect led to where the credentials may not go
}

var (
	// One header may hold several challenges, as in `Basic realm="a", Digest realm="a", nonce="b"`.
	challengeStart = regexp.MustCompile(`(?i)(?:^|,)\s*(Basic|Digest|Bearer|NTLM|Negotiate)(?:\s|$)`)
	windowsLogin   = regexp.MustCompile(`(?i)\b(?:NTLM|Negotiate)\b`)
)

func (f *fetch) authorization() string {
	switch options := &f.request.Options; {
	case f.login.answer != "":
		return f.login.answer
	case hasLogin(*options) && !f.uses(feeds.Challenged):
		return basicAuth(options.Username, options.Password)
	case options.Bearer != "":
		return "Bearer " + options.Bearer
	default:
		return ""
	}
}

// challengesOf lists an answer's challenges by their schemes, in lower case.
func challengesOf(header http.Header) map[string][]string {
	all := map[string][]string{}
	for _, line := range header.Values("Www-Authenticate") {
		starts := challengeStart.FindAllStringSubmatchIndex(line, -1)
		for i, at := range starts {
			end := len(line)
			if i+1 < len(starts) {
				end = starts[i+1][0]
			}
			scheme := strings.ToLower(line[at[2]:at[3]])
			all[scheme] = append(all[scheme], line[at[2]:end])
		}
	}
	return all
}

// answerChallenge reports whether there is a login left to try after a 401, and adds to the failure why there may be none.
func (f *fetch) answerChallenge(target *url.URL, header http.Header, failure *feeds.Failure) (again bool) {
	options := &f.request.Options
	challenges := challengesOf(header)
	challenge, unusable := digest.FindChallenge(http.Header{"Www-Authenticate": challenges["digest"]})
	cause := "the feed's credentials are missing or wrong"
	switch {
	case f.login.withheld && !hasSecrets(*options):
		cause = "it redirects to another host, which is not sent the feed's credentials; change the feed's address to that host"
	case f.login.answer != "":
	case hasLogin(*options) && unusable == nil:
		answer, err := digest.Digest(challenge, digest.Options{Method: http.MethodGet, URI: target.RequestURI(), Username: options.Username, Password: options.Password})
		again = err == nil
		if again {
			f.login.answer = answer.String()
			f.reply.Workarounds |= feeds.Challenged
		}
	case hasLogin(*options) && f.uses(feeds.Challenged):
		f.reply.Workarounds &^= feeds.Challenged
		again = challenges["digest"] == nil
	case challenges["basic"] != nil, challenges["bearer"] != nil:
	case challenges["digest"] != nil && unusable != nil:
		cause = "it wants a kind of Digest authentication that feedweir does not speak"
	case windowsLogin.MatchString(strings.Join(header.Values("Www-Authenticate"), ",")):
		cause = "it wants a Windows login (NTLM or Negotiate), which feedweir does not speak"
	}
	failure.Message += ": " + cause
	return again
}
