package admin

import (
	"io"
	"mime/multipart"
	"net/http"
	"strings"

	"github.com/gorilla/mux"

	"feedweir/web/internal/httpio"
	"feedweir/web/service"
)

type importPages struct{ *Site }

func (s importPages) routes() []httpio.Route {
	return []httpio.Route{
		s.route("GET /admin/opml", s.exportPage),
		s.route("GET /admin/imports", s.importsPage),
		s.route("POST /admin/imports", s.submitImport),
		s.route("GET /admin/imports/{id}", s.importPage),
	}
}

const skipsOnPage = 1000

func (s importPages) importsPage(w http.ResponseWriter, r *http.Request) error {
	return s.showImports(w, r, nil)
}

func (s importPages) showImports(w http.ResponseWriter, r *http.Request, refusal error) error {
	jobs, err := s.service.Imports.List(r.Context())
	if err != nil {
		return err
	}
	statusFeed, err := s.service.Events.OfferStatusURL(r.Context())
	if err != nil {
		return err
	}
	return s.render(w, r, "imports", page{Title: "Import and export", Section: "imports", Problem: service.ProblemOf(refusal), Body: struct {
		Jobs       []service.Import
		StatusFeed string
		Form       formView
		LostFile   bool // a browser lets no page choose a file for it
	}{jobs, statusFeed, viewForm(r.PostForm, refusal), len(filesOf(r)) > 0}})
}

func (s importPages) submitImport(w http.ResponseWriter, r *http.Request) error {
	plans, err := s.planFormImports(r)
	if service.ProblemOf(err) != nil {
		return s.showImports(w, r, err)
	} else if err != nil {
		return err
	}
	var id string
	for _, plan := range plans {
		id, err = s.service.Imports.Begin(r.Context(), plan)
		if err != nil {
			return err
		}
	}
	if len(plans) > 1 {
		return s.redirect(w, r, "/admin/imports", "The file and the pasted addresses are both imported. Each has its row below.")
	}
	return s.redirect(w, r, "/admin/imports/"+id, "")
}

// planFormImports keeps the file and the pasted list apart, as each has line numbers of its own.
func (s importPages) planFormImports(r *http.Request) (plans []service.ImportPlan, _ error) {
	for _, file := range filesOf(r) {
		raw, err := readFile(file)
		if err != nil {
			return nil, err
		}
		plan, err := s.service.Imports.Plan(r.Context(), raw)
		if err != nil {
			return nil, service.AtField("file", err)
		}
		plans = append(plans, plan)
	}
	if pasted := r.PostForm.Get("list"); strings.TrimSpace(pasted) != "" {
		plan, err := s.service.Imports.Plan(r.Context(), []byte(pasted))
		if err != nil {
			return nil, service.AtField("list", err)
		}
		plans = append(plans, plan)
	}
	if len(plans) == 0 {
		return nil, service.AtField("file", service.Invalid("choose a file, or paste some addresses"))
	}
	return plans, nil
}

func readFile(header *multipart.FileHeader) ([]byte, error) {
	file, err := header.Open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

func (s importPages) importPage(w http.ResponseWriter, r *http.Request) error {
	detail, err := s.service.Imports.Get(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	counts, err := s.service.Search.RecentStates(r.Context())
	if err != nil {
		return err
	}
	detail.Skips = detail.Skips[:min(len(detail.Skips), skipsOnPage)]
	return s.render(w, r, "import", page{Title: "Import", Section: "imports", Busy: detail.Finished.IsZero(), Body: struct {
		service.ImportDetail
		Counts service.StateCounts
	}{detail, counts}})
}

func (s importPages) exportPage(w http.ResponseWriter, r *http.Request) error {
	running, err := s.service.Imports.Running(r.Context())
	if err != nil {
		return err
	} else if running != nil {
		// Nobody reads the comments of a download. That page offers it when it is whole.
		return s.redirect(w, r, "/admin/imports/"+running.ID, "")
	}
	return httpio.Export(s.service)(w, r)
}
