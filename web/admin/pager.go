package admin

import (
	"net/url"
	"strconv"

	"feedweir/web/service"
)

// A pager makes the links between the pages of a list.
type pager struct {
	shown service.Paging
	query url.Values
}

// Previous returns the query of the page before, or "" if there is none.
func (p pager) Previous() string {
	if p.shown.Page == 1 {
		return ""
	}
	return p.With("page", strconv.Itoa(p.shown.Page-1))
}

// Next returns the query of the page after, or "" if there is none.
func (p pager) Next() string {
	if p.shown.Page >= p.shown.Pages() {
		return ""
	}
	return p.With("page", strconv.Itoa(p.shown.Page+1))
}

// Here returns the query of this page.
func (p pager) Here() string { return p.With("page", p.query.Get("page")) }

// With returns the query of the list's first page, with one parameter changed.
func (p pager) With(name, value string) string {
	query := url.Values{}
	for other := range p.query {
		if kept := p.query.Get(other); other != "page" && other != name && kept != "" {
			query.Set(other, kept)
		}
	}
	if value != "" {
		query.Set(name, value)
	}
	return "?" + query.Encode()
}
