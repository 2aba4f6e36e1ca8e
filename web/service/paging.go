package service

import (
	"feedweir/web/internal/words"
)

// The size of a page, and the number of pages.
const (
	defaultPerPage = 50
	MaxPerPage     = 1000
	maxPage        = 1_000_000
)

// A PageRequest chooses a part of a list.
type PageRequest struct {
	Page    *int `form:"page" minimum:"1" default:"1"`
	PerPage *int `form:"per_page" minimum:"1" maximum:"1000" default:"50"`
	// Lenient takes a page past the end for the last one, as a list may shrink under an open tab.
	Lenient bool `form:"-"`
}

// A ListRequest chooses a part of what a search finds.
type ListRequest struct {
	Search string `form:"q" doc:"Words to look for."`
	PageRequest
}

// Paging says which part of a list is shown.
type Paging struct {
	Total   int `json:"total"`
	Page    int `json:"page"`
	PerPage int `json:"per_page"`

	lenient bool
}

func (q PageRequest) check() (Paging, error) {
	p := Paging{Page: 1, PerPage: defaultPerPage, lenient: q.Lenient}
	if q.Page != nil {
		p.Page = *q.Page
	}
	if q.PerPage != nil {
		p.PerPage = *q.PerPage
	}
	switch {
	case p.Page < 1 || p.Page > maxPage:
		return p, Invalid("page must be a whole number from 1 to %s", words.Number(maxPage))
	case p.PerPage < 1 || p.PerPage > MaxPerPage:
		return p, Invalid("per_page must be a whole number from 1 to %s", words.Number(MaxPerPage))
	}
	return p, nil
}

// cut returns the page's part of a whole list, and notes the total.
func cut[T any](p *Paging, all []T) []T {
	p.setTotal(len(all))
	return pageOf(p, all)
}

func (p *Paging) setTotal(total int) {
	p.Total = total
	if p.lenient {
		p.Page = min(p.Page, p.Pages())
	}
}

// pageOf returns the page's part of a list, which need not go beyond that.
func pageOf[T any](p *Paging, all []T) []T {
	return all[min((p.Page-1)*p.PerPage, len(all)):min(p.Page*p.PerPage, len(all))]
}

// Pages returns the number of the last page.
func (p Paging) Pages() int { return max(1, (p.Total+p.PerPage-1)/p.PerPage) }
