package admin

import (
	"net/http"
	"slices"
	"strings"

	"github.com/gorilla/mux"

	"feedweir/web/internal/httpio"
	"feedweir/web/internal/words"
	"feedweir/web/service"
)

type listPages struct{ *Site }

func (s listPages) routes() []httpio.Route {
	return []httpio.Route{
		s.route("GET /admin/lists", s.listsPage),
		s.route("GET /admin/lists/new", s.newListPage),
		s.route("POST /admin/lists", s.submitList),
		s.route("POST /admin/lists/{name}/fetch", s.submitListFetch),
		s.route("POST /admin/lists/{name}/remove", s.submitListRemoval),
	}
}

// listsPage has no field to type in, as it loads again while a list is read.
func (s listPages) listsPage(w http.ResponseWriter, r *http.Request) error {
	all, err := s.service.Lists.All(r.Context())
	if err != nil {
		return err
	}
	busy := slices.ContainsFunc(all, func(list service.List) bool { return list.Busy })
	return s.render(w, r, "lists", page{Title: "Lists", Section: "imports", Busy: busy, Body: all})
}

func (s listPages) newListPage(w http.ResponseWriter, r *http.Request) error {
	return s.showListForm(w, r, nil)
}

func (s listPages) showListForm(w http.ResponseWriter, r *http.Request, refusal error) error {
	return s.render(w, r, "list_new", page{Title: "Follow a list", Section: "imports", Problem: service.ProblemOf(refusal), Body: viewForm(r.PostForm, refusal)})
}

func (s listPages) submitList(w http.ResponseWriter, r *http.Request) error {
	name := strings.TrimSpace(r.PostForm.Get("name"))
	if known, err := s.service.Lists.Get(r.Context(), name); err == nil && known.File == "" {
		q := question{Consequence: "Its feeds that the new address does not list leave its folder.", Button: "Replace", Back: "/admin/lists"}
		if sure, err := s.confirmed(w, r, page{Title: "Replace the address of the list “" + name + "”?", Section: "imports"}, q); !sure {
			return err
		}
	}
	_, _, err := s.service.Lists.Put(r.Context(), name, r.PostForm.Get("url"))
	if service.ProblemOf(err) != nil {
		return s.showListForm(w, r, err)
	} else if err != nil {
		return err
	}
	return s.redirect(w, r, "/admin/lists", "")
}

func (s listPages) submitListFetch(w http.ResponseWriter, r *http.Request) error {
	if err := s.service.Lists.Fetch(r.Context(), mux.Vars(r)["name"]); err != nil {
		return err
	}
	return s.redirect(w, r, "/admin/lists", "")
}

func (s listPages) submitListRemoval(w http.ResponseWriter, r *http.Request) error {
	list, err := s.service.Lists.Get(r.Context(), mux.Vars(r)["name"])
	if err != nil {
		return err
	}
	q := question{
		Consequence: "Its folder is emptied of " + words.Count(list.Feeds, "feed") + ", and so are the views, webhooks and keys that name it. No feed is deleted.",
		Button:      "Stop following", Back: "/admin/lists",
	}
	if sure, err := s.confirmed(w, r, page{Title: "Stop following the list “" + list.Name + "”?", Section: "imports"}, q); !sure {
		return err
	}
	if err := s.service.Lists.Remove(r.Context(), list.Name); err != nil {
		return err
	}
	return s.redirect(w, r, "/admin/lists", "It is no longer followed.")
}
