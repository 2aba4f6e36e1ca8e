package admin

import (
	"net/http"
	"strings"

	"github.com/gorilla/mux"

	"feedweir/web/internal/httpio"
	"feedweir/web/service"
)

type keyPages struct{ *Site }

func (s keyPages) routes() []httpio.Route {
	return []httpio.Route{
		s.route("GET /admin/keys", s.keysPage),
		s.route("POST /admin/keys", s.submitKey),
		s.route("POST /admin/keys/{id}", s.submitKeyName),
		s.route("POST /admin/keys/{id}/revoke", s.submitRevoke),
	}
}

func (s keyPages) keysPage(w http.ResponseWriter, r *http.Request) error {
	return s.showKeys(w, r, service.NewKey{}, nil)
}

// showKeys shows a key that was just made, or why a form failed.
func (s keyPages) showKeys(w http.ResponseWriter, r *http.Request, made service.NewKey, failure error) error {
	p := service.ProblemOf(failure)
	if p == nil && failure != nil {
		return failure
	} else if p != nil {
		made = service.NewKey{}
	}
	keys, err := s.service.Keys.List(r.Context())
	if err != nil {
		return err
	}
	return s.render(w, r, "keys", page{Title: "Keys", Section: "keys", Problem: p, Body: struct {
		Keys   []service.Key
		Made   service.NewKey
		Needed bool
	}{keys, made, s.service.Config.KeysNeeded}})
}

// submitKey does not redirect, as the secret is kept nowhere to show it from.
func (s keyPages) submitKey(w http.ResponseWriter, r *http.Request) error {
	key, err := s.service.Keys.Create(r.Context(), r.PostForm.Get("name"), strings.Fields(r.PostForm.Get("scopes")))
	return s.showKeys(w, r, key, err)
}

func (s keyPages) submitKeyName(w http.ResponseWriter, r *http.Request) error {
	if _, err := s.service.Keys.Rename(r.Context(), mux.Vars(r)["id"], r.PostForm.Get("name")); err != nil {
		return s.showKeys(w, r, service.NewKey{}, err)
	}
	return s.redirect(w, r, "/admin/keys", "Renamed.")
}

func (s keyPages) submitRevoke(w http.ResponseWriter, r *http.Request) error {
	key, err := s.service.Keys.Get(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	q := question{Consequence: "It stops working at once. Proxy addresses, which need no key, go on working.", Button: "Revoke", Back: "/admin/keys"}
	if sure, err := s.confirmed(w, r, page{Title: "Revoke the key “" + key.Name + "”?", Section: "keys"}, q); !sure {
		return err
	}
	if err := s.service.Keys.Revoke(r.Context(), key.ID); err != nil {
		return err
	}
	return s.redirect(w, r, "/admin/keys", "Revoked.")
}
