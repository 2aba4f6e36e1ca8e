package admin

import (
	"net/http"

	"feedweir/web/internal/httpio"
	"feedweir/web/service"
)

type duplicatePages struct{ *Site }

func (s duplicatePages) routes() []httpio.Route {
	return []httpio.Route{
		s.route("GET /admin/merge", s.mergePage),
		s.route("POST /admin/merge", s.submitMerge),
		s.route("POST /admin/feeds/{id}/unmerge", s.submitUnmerge),
		s.route("GET /admin/duplicates", httpio.InTurn(s.service, s.duplicatesPage)),
	}
}

func (s duplicatePages) duplicatesPage(w http.ResponseWriter, r *http.Request) error {
	request, err := httpio.ReadQuery[service.PageRequest](r.URL.Query())
	if err != nil {
		return err
	}
	request.Lenient = true
	list, err := s.service.Duplicates.List(r.Context(), request)
	if err != nil {
		return err
	}
	return s.render(w, r, "duplicates", page{Title: "Likely duplicates", Section: "feeds", Body: struct {
		service.DuplicateList
		pager
	}{list, pager{list.Paging, r.URL.Query()}}})
}
