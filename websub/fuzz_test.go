package websub

import (
	"crypto/hmac"
	"net/url"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"feedweir/store/push"
	"feedweir/websub/internal/peer"
)

func FuzzSignature(f *testing.F) {
	f.Add("sha1=da39a3ee5e6b4b0d3255bfef95601890afd80709", "secret", []byte("body"))
	f.Add(" SHA256 = zz", "", []byte{})
	f.Fuzz(func(t *testing.T, header, secret string, body []byte) {
		good := func(header string) bool {
			mac, claimed, ok := parseSignature(header, secret)
			if ok {
				mac.Write(body)
			}
			return ok && hmac.Equal(mac.Sum(nil), claimed)
		}
		if !good(sign(body, secret)) || good(sign(body, secret+"x")) || good(header) {
			t.Error("only the secret's own signature should pass")
		}
	})
}

func FuzzIntent(f *testing.F) {
	f.Add(intentForm("id", "https://reader.example/%7e?k=1#f").Encode() + "&hub.lease_seconds=60&hub.secret=s")
	f.Add("hub.mode=unsubscribe&hub.topic=%&hub.callback=http://[::1")
	f.Fuzz(func(t *testing.T, body string) {
		form, _ := url.ParseQuery(body) // what parses of it is used
		intent, err := parseIntent(form)
		if err != nil {
			return
		}
		if webURL(intent.Callback) == nil || strings.Contains(intent.Callback, "#") || len(intent.Secret) >= 200 ||
			(!intent.Unsubscribe && (intent.Lease < time.Second || intent.Lease > grantedLease)) {
			t.Errorf("took %+v", intent)
		}
	})
}

func FuzzDecodeUnreserved(f *testing.F) {
	f.Add("/%7Ea%2Fb%41%")
	f.Add("%+1%2541%7e")
	f.Fuzz(func(t *testing.T, address string) {
		want, err := url.PathUnescape(address)
		decoded := decodeUnreserved(address)
		if got, _ := url.PathUnescape(decoded); err == nil && (got != want || decodeUnreserved(decoded) != decoded || strings.Contains(decoded, "%7e")) {
			t.Errorf("%q became %q", address, decoded)
		}
	})
}

func FuzzHubsWords(f *testing.F) {
	c := &push.Callback{Token: "tokentoken", Secret: "SECRETSECRET", Topic: "https://blog.example/?key=hush&a=b"}
	f.Add("no\r\nway \x1b[31m\xff for "+url.QueryEscape(c.Topic), "120")
	f.Add(c.Token+c.Secret+c.Topic+strings.Repeat("é", 300), "Mon, 02 Jan 2040 15:04:05 GMT")
	f.Add("SECRET\xffSECRET", "99999999999999999999")
	f.Fuzz(func(t *testing.T, words, wait string) {
		line := quoting("Refused", words, c)
		if !utf8.ValidString(line) || utf8.RuneCountInString(line) > peer.MaxQuote+20 || strings.ContainsFunc(line, unicode.IsControl) ||
			strings.Contains(line, c.Token) || strings.Contains(line, c.Secret) || strings.Contains(line, "key=hush&a=b") || strings.Contains(line, "key%3Dhush%26a%3Db") {
			t.Errorf("the operator would see %q", line)
		}
		if pause := peer.RetryAfter(wait, time.Unix(1_800_000_000, 0)); pause < 0 || pause > peer.LongestPause {
			t.Errorf("Retry-After: %s gave %v", wait, pause)
		}
	})
}
