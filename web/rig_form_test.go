package web

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// A shownForm is a form of a page, as a browser would send it.
type shownForm struct {
	rig    *rig
	action string
	fields url.Values
}

func textOf(node *html.Node) string {
	var text strings.Builder
	for inner := range node.Descendants() {
		if inner.Type == html.TextNode {
			text.WriteString(inner.Data)
		}
	}
	return text.String()
}

func hasAttribute(node *html.Node, name string) bool {
	return slices.ContainsFunc(node.Attr, func(a html.Attribute) bool { return a.Key == name })
}

// formOf returns the form that a button with a label sends.
func (r *rig) formOf(page reply, label string) shownForm {
	r.t.Helper()
	for button := range page.dom().Descendants() {
		if button.Type != html.ElementNode || button.Data != "button" || textOf(button) != label {
			continue
		}
		for form := range button.Ancestors() {
			if form.Data == "form" {
				return shownForm{r, strings.TrimPrefix(attributeOf(form, "action"), r.service.Prefix()), fieldsOf(form, button)}
			}
		}
	}
	r.t.Fatalf("no form has the button %q: %.1500s", label, page.text())
	return shownForm{}
}

func fieldsOf(form, pressed *html.Node) url.Values {
	fields := url.Values{}
	for node := range form.Descendants() {
		name, value, kind := attributeOf(node, "name"), attributeOf(node, "value"), attributeOf(node, "type")
		switch {
		case node.Data == "option" && hasAttribute(node, "selected"):
			if !hasAttribute(node, "value") {
				value = textOf(node)
			}
			fields.Set(attributeOf(node.Parent, "name"), value)
		case name == "" || kind == "file" || (node.Data == "button" && node != pressed):
		case node.Data == "textarea":
			fields.Add(name, strings.ReplaceAll(textOf(node), "\n", "\r\n"))
		case kind == "checkbox" && value == "" && hasAttribute(node, "checked"):
			fields.Add(name, "on")
		case (kind != "checkbox" && kind != "radio") || hasAttribute(node, "checked"):
			fields.Add(name, value)
		}
	}
	return fields
}

// send types names and values in turn, and sends the form.
func (f shownForm) send(typed ...string) reply {
	fields := maps.Clone(f.fields)
	for pair := range slices.Chunk(typed, 2) {
		fields.Set(pair[0], pair[1])
	}
	return f.rig.send(http.MethodPost, f.action, fields.Encode(), "Cookie", f.rig.login, "Content-Type", "application/x-www-form-urlencoded")
}

// follow goes where a reply redirects to, with the cookies that it set.
func (r *rig) follow(got reply) reply {
	r.t.Helper()
	for got.want(http.StatusSeeOther); got.Code == http.StatusSeeOther; {
		var others string
		for _, cookie := range got.Result().Cookies() {
			if cookie.Name == loginCookie {
				r.login = cookie.Name + "=" + cookie.Value
			} else {
				others += "; " + cookie.Name + "=" + cookie.Value
			}
		}
		got = r.send(http.MethodGet, strings.TrimPrefix(got.Header().Get("Location"), r.service.Prefix()), "", "Cookie", r.login+others)
	}
	return got.want(http.StatusOK)
}

// marks checks that one field is marked as at fault, and what stands beside it.
func (r reply) marks(field, why string) reply {
	r.t.Helper()
	var marked []string
	for node := range r.dom().Descendants() {
		if hasAttribute(node, "aria-invalid") {
			marked = append(marked, attributeOf(node, "name"))
			if beside := textOf(node.Parent); !strings.Contains(beside, why) {
				r.t.Errorf("%q is missing beside the field: %s", why, beside)
			}
		}
	}
	if !slices.Equal(marked, []string{field}) {
		r.t.Errorf("the fields %q are marked, want %q: %.300s", marked, field, r.text())
	}
	return r
}
