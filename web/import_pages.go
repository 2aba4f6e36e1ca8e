package web

import (
	"io"
	"mime/multipart"
	"net/http"
	"strings"

	"github.com/gorilla/mux"
)

const skipsOnPage = 1000

func (s *Server) importsPage(w http.ResponseWriter, r *http.Request) error {
	return s.showImports(w, r, nil)
}

func (s *Server) showImports(w http.ResponseWriter, r *http.Request, refusal error) error {
	jobs, err := s.listImports(r.Context())
	if err != nil {
		return err
	}
	statusFeed, err := s.offerStatusFeed(r)
	if err != nil {
		return err
	}
	return s.render(w, r, "imports", page{Title: "Import and export", Section: "imports", Problem: problemOf(refusal), Body: struct {
		Jobs       []importView
		StatusFeed string
		Form       formView
		LostFile   bool // a browser lets no page choose a file for it
	}{jobs, statusFeed, viewForm(r.PostForm, refusal), len(filesOf(r)) > 0}})
}

func (s *Server) submitImport(w http.ResponseWriter, r *http.Request) error {
	plans, err := s.planFormImports(r)
	if problemOf(err) != nil {
		return s.showImports(w, r, err)
	} else if err != nil {
		return err
	}
	var id string
	for _, plan := range plans {
		if id, err = s.beginImport(r.Context(), plan); err != nil {
			return err
		}
	}
	if len(plans) > 1 {
		return s.redirect(w, r, "/admin/imports", "The file and the pasted addresses are both imported. Each has its row below.")
	}
	return s.redirect(w, r, "/admin/imports/"+id, "")
}

// planFormImports keeps the file and the pasted list apart, as each has line numbers of its own.
func (s *Server) planFormImports(r *http.Request) (plans []importPlan, _ error) {
	for _, file := range filesOf(r) {
		raw, err := readFile(file)
		if err != nil {
			return nil, err
		}
		plan, err := s.planImport(r, raw)
		if err != nil {
			return nil, atField("file", err)
		}
		plans = append(plans, plan)
	}
	if pasted := r.PostForm.Get("list"); strings.TrimSpace(pasted) != "" {
		plan, err := s.planImport(r, []byte(pasted))
		if err != nil {
			return nil, atField("list", err)
		}
		plans = append(plans, plan)
	}
	if len(plans) == 0 {
		return nil, atField("file", invalid("choose a file, or paste some addresses"))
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

func (s *Server) importPage(w http.ResponseWriter, r *http.Request) error {
	detail, err := s.describeImport(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	counts, err := s.states.get(r.Context())
	if err != nil {
		return err
	}
	detail.Skips = detail.Skips[:min(len(detail.Skips), skipsOnPage)]
	return s.render(w, r, "import", page{Title: "Import", Section: "imports", Busy: detail.Finished.IsZero(), Body: struct {
		importDetail
		Counts stateCounts
	}{detail, counts}})
}
