package web

import (
	"net/http"
	"net/url"
	"strconv"
)

const (
	defaultPerPage = 50
	maxPerPage     = 1000
)

// paging says which part of a list is shown.
type paging struct {
	Total   int `json:"total"`
	Page    int `json:"page"`
	PerPage int `json:"per_page"`

	query url.Values
	// lenient takes a page past the end for the last one, as a list may shrink under an open tab.
	lenient bool
}

func readPaging(r *http.Request) (paging, error) {
	query := r.URL.Query()
	p := paging{Page: 1, PerPage: defaultPerPage, query: query, lenient: !isAPI(r)}
	for _, field := range []struct {
		name  string
		value *int
		most  int
	}{{"page", &p.Page, 1_000_000}, {"per_page", &p.PerPage, maxPerPage}} {
		if text := query.Get(field.name); text != "" {
			n, err := strconv.Atoi(text)
			if err != nil || n < 1 || n > field.most {
				return p, invalid("%s must be a whole number from 1 to %s", field.name, number(field.most))
			}
			*field.value = n
		}
	}
	return p, nil
}

// cut returns the page's part of a whole list, and notes the total.
func cut[T any](p *paging, all []T) []T {
	p.setTotal(len(all))
	return pageOf(p, all)
}

func (p *paging) setTotal(total int) {
	if p.Total = total; p.lenient {
		p.Page = min(p.Page, p.Pages())
	}
}

// pageOf returns the page's part of a list, which need not go beyond that.
func pageOf[T any](p *paging, all []T) []T {
	return all[min((p.Page-1)*p.PerPage, len(all)):min(p.Page*p.PerPage, len(all))]
}

// Pages returns the number of the last page.
func (p paging) Pages() int { return max(1, (p.Total+p.PerPage-1)/p.PerPage) }

// Previous returns the query of the page before, or "" if there is none.
func (p paging) Previous() string {
	if p.Page == 1 {
		return ""
	}
	return p.With("page", strconv.Itoa(p.Page-1))
}

// Next returns the query of the page after, or "" if there is none.
func (p paging) Next() string {
	if p.Page >= p.Pages() {
		return ""
	}
	return p.With("page", strconv.Itoa(p.Page+1))
}

// Here returns the query of this page.
func (p paging) Here() string { return p.With("page", p.query.Get("page")) }

// With returns the query of the list's first page, with one parameter changed.
func (p paging) With(name, value string) string {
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
