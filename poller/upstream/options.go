package upstream

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/net/http/httpguts"

	"feedweir/store/feeds"
)

const (
	maxExtraHeaders = 32
	maxHeaderName   = 256
	maxHeaderValue  = 8 << 10
)

// CheckOptions names what is wrong with a feed's options, quoting no secret.
func CheckOptions(options feeds.Request) error {
	for _, field := range []struct{ name, value string }{
		{"user name", options.Username},
		{"password", options.Password},
		{"bearer token", options.Bearer},
		{"cookie", options.Cookie},
		{"User-Agent", options.UserAgent},
	} {
		if !validHeaderValue(field.value) {
			return badValue("the " + field.name)
		}
	}
	if strings.Contains(options.Username, ":") {
		return errors.New("the user name holds a colon, which a login cannot carry")
	}
	if hasLogin(options) && options.Bearer != "" {
		return errors.New("give either a user name and password or a bearer token, not both")
	}
	if len(options.Headers) > maxExtraHeaders {
		return fmt.Errorf("there are more than %d extra headers", maxExtraHeaders)
	}
	for i, header := range options.Headers {
		if len(header.Name) > maxHeaderName || !httpguts.ValidHeaderFieldName(header.Name) {
			// By number: a bad name is often a whole pasted line, secret and all.
			return fmt.Errorf("extra header %d has no valid name; use letters, digits and hyphens", i+1)
		}
		if why := forbiddenHeader(header.Name, options); why != "" {
			return fmt.Errorf("the header %s cannot be set: %s", header.Name, why)
		}
		if !validHeaderValue(header.Value) {
			return badValue("the header " + header.Name)
		}
	}
	if fingerprint, err := feeds.ParseFingerprint(options.Certificate); err != nil || fingerprint != options.Certificate {
		return errors.New("the trusted certificate is not a SHA-256 fingerprint of 64 lower-case hex digits")
	}
	if options.Proxy == "" {
		return nil
	}
	_, err := parseProxy(options.Proxy)
	return err
}

// forbiddenHeader says why an extra header may not have this name, if so.
func forbiddenHeader(name string, options feeds.Request) string {
	switch strings.ToLower(name) {
	case "host", "connection", "keep-alive", "content-length", "transfer-encoding", "te", "trailer", "upgrade", "expect",
		"proxy-connection", "http2-settings":
		return "it belongs to the connection"
	case "accept-encoding", "a-im", "range", "if-range", "if-match", "if-none-match", "if-modified-since", "if-unmodified-since":
		return "feedweir decides what to ask for"
	case "proxy-authorization":
		return "put the user name and password in the proxy's URL"
	case "user-agent":
		return "use the User-Agent option"
	case "authorization":
		if hasLogin(options) || options.Bearer != "" {
			return "the feed already has a password or bearer token"
		}
	case "cookie":
		if options.Cookie != "" {
			return "the feed already has a cookie"
		}
	}
	return ""
}

func hasLogin(options feeds.Request) bool { return options.Username != "" || options.Password != "" }

func validHeaderValue(value string) bool {
	return len(value) <= maxHeaderValue && httpguts.ValidHeaderFieldValue(value)
}

func badValue(what string) error {
	return fmt.Errorf("%s holds a line break or control character, or is longer than %s", what, byteSize(maxHeaderValue))
}
