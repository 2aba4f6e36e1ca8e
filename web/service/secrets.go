package service

import (
	"regexp"
	"slices"
	"strings"
)

// hidden stands in for a stored secret. What is secret follows from the field that holds it, never from its looks.
const hidden = "***"

// hide returns hidden, or "" if there is nothing to hide.
func hide(secret string) string {
	if secret == "" {
		return ""
	}
	return hidden
}

// unhide returns the stored secret if it came back hidden.
func unhide(typed, stored string) string {
	if typed == hidden {
		return stored
	}
	return typed
}

var userinfo = regexp.MustCompile(`^([^/@]*//)?[^/?#]*@`)

// hideLogin hides the user name and password in a URL.
func hideLogin(address string) string { return userinfo.ReplaceAllString(address, "${1}"+hidden+"@") }

// unhideHeaders gives each header that came back hidden its stored value.
func unhideHeaders(typed, stored []Header) ([]Header, error) {
	headers := slices.Clone(typed)
	unused := slices.Clone(stored)
	for i, header := range headers {
		if header.Value != hidden {
			continue
		}
		at := slices.IndexFunc(unused, func(h Header) bool { return strings.EqualFold(h.Name, header.Name) })
		if at < 0 {
			return nil, Invalid("a new or renamed header needs its value typed in")
		}
		headers[i].Value = unused[at].Value
		unused = slices.Delete(unused, at, at+1)
	}
	return headers, nil
}

func unmaskProxy(typed, stored string) (string, error) {
	if typed == hideLogin(stored) {
		return stored, nil
	}
	if strings.Contains(typed, hidden+"@") {
		return "", Invalid("the proxy has changed, so type its user name and password again")
	}
	return typed, nil
}
