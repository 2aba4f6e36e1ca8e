package web

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gorilla/mux"

	"feedweir/store/accounts"
)

const maxKeyName = 100

// scopeNames has each scope's name at the place of its bit.
func scopeNames() []string { return []string{"read", "events"} }

// A keyView is a store.Key, with the API's names.
type keyView struct {
	ID       string    `json:"id"`
	Name     string    `json:"name"`
	Created  time.Time `json:"created"`
	LastUsed time.Time `json:"last_used,omitzero"`
	Scopes   []string  `json:"scopes"`
}

func viewKey(key accounts.Key) keyView {
	view := keyView{ID: key.ID, Name: key.Name, Created: key.Created, LastUsed: key.LastUsed}
	for bit, name := range scopeNames() {
		if key.Scopes.Has(1 << bit) {
			view.Scopes = append(view.Scopes, name)
		}
	}
	return view
}

// Allows reports whether the key has a scope.
func (k keyView) Allows(scope string) bool { return slices.Contains(k.Scopes, scope) }

func parseScopes(names []string) (scopes accounts.Scopes, _ error) {
	for _, name := range names {
		bit := slices.Index(scopeNames(), name)
		if bit < 0 {
			return 0, invalid("%.40q is not a scope; the scopes are read and events", name)
		}
		scopes |= 1 << bit
	}
	return cmp.Or(scopes, accounts.ScopeRead), nil
}

// A newKey is shown once.
type newKey struct {
	keyView
	Secret string `json:"key"`
	// Prefix goes before a feed's address.
	Prefix    string `json:"feed_prefix"`
	EventsURL string `json:"-"`
}

type keyRequest struct {
	Name string `json:"name"`
}

type newKeyRequest struct {
	keyRequest
	Scopes []string `json:"scopes"`
}

func keyName(typed string) (string, error) {
	name := tidyName(typed)
	if name == "" || utf8.RuneCountInString(name) > maxKeyName {
		return "", invalid("a key needs a name of 1 to %d characters", maxKeyName)
	}
	return name, nil
}

func (s *Server) makeKey(r *http.Request, typed string, allowed []string) (newKey, error) {
	name, err := keyName(typed)
	if err != nil {
		return newKey{}, err
	}
	scopes, err := parseScopes(allowed)
	if err != nil {
		return newKey{}, err
	}
	key, secret, err := s.store.Accounts.CreateScopedKey(r.Context(), name, scopes)
	return newKey{viewKey(key), secret, s.base(r) + "/k/" + secret + "/feed/", s.base(r) + eventsPath}, err
}

func (s *Server) renameKey(r *http.Request, typed string) (accounts.Key, error) {
	name, err := keyName(typed)
	if err != nil {
		return accounts.Key{}, err
	}
	return s.store.Accounts.RenameKey(r.Context(), mux.Vars(r)["id"], name)
}

func (s *Server) listKeys(r *http.Request) ([]keyView, error) {
	keys := []keyView{}
	for key, err := range s.store.Accounts.Keys(r.Context()) {
		if err != nil {
			return nil, err
		}
		keys = append(keys, viewKey(key))
	}
	slices.SortFunc(keys, func(a, b keyView) int { return cmp.Or(b.Created.Compare(a.Created), strings.Compare(a.ID, b.ID)) })
	return keys, nil
}

func (s *Server) getKeys(w http.ResponseWriter, r *http.Request) error {
	keys, err := s.listKeys(r)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, struct {
		Keys []keyView `json:"keys"`
	}{keys})
}

func (s *Server) postKey(w http.ResponseWriter, r *http.Request) error {
	request, err := readJSON[newKeyRequest](w, r)
	if err != nil {
		return err
	}
	key, err := s.makeKey(r, request.Name, request.Scopes)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusCreated, key)
}

func (s *Server) patchKey(w http.ResponseWriter, r *http.Request) error {
	request, err := readJSON[keyRequest](w, r)
	if err != nil {
		return err
	}
	key, err := s.renameKey(r, request.Name)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, viewKey(key))
}

func (s *Server) deleteKey(w http.ResponseWriter, r *http.Request) error {
	err := s.store.Accounts.RevokeKey(r.Context(), mux.Vars(r)["id"])
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

func (s *Server) keysPage(w http.ResponseWriter, r *http.Request) error {
	return s.showKeys(w, r, newKey{}, nil)
}

// showKeys shows a key that was just made, or why a form failed.
func (s *Server) showKeys(w http.ResponseWriter, r *http.Request, made newKey, failure error) error {
	p := problemOf(failure)
	if p == nil && failure != nil {
		return failure
	} else if p != nil {
		made = newKey{}
	}
	keys, err := s.listKeys(r)
	if err != nil {
		return err
	}
	return s.render(w, r, "keys", page{Title: "Keys", Section: "keys", Problem: p, Body: struct {
		Keys   []keyView
		Made   newKey
		Needed bool
	}{keys, made, s.config.KeysNeeded}})
}

// submitKey does not redirect, as the secret is kept nowhere to show it from.
func (s *Server) submitKey(w http.ResponseWriter, r *http.Request) error {
	if err := readForm(w, r); err != nil {
		return err
	}
	key, err := s.makeKey(r, r.PostForm.Get("name"), strings.Fields(r.PostForm.Get("scopes")))
	return s.showKeys(w, r, key, err)
}

func (s *Server) submitKeyName(w http.ResponseWriter, r *http.Request) error {
	if err := readForm(w, r); err != nil {
		return err
	}
	if _, err := s.renameKey(r, r.PostForm.Get("name")); err != nil {
		return s.showKeys(w, r, newKey{}, err)
	}
	return s.redirect(w, r, "/admin/keys", "Renamed.")
}

func (s *Server) submitRevoke(w http.ResponseWriter, r *http.Request) error {
	if err := readForm(w, r); err != nil {
		return err
	}
	key, err := s.store.Accounts.Key(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	q := question{Consequence: "It stops working at once. Proxy addresses, which need no key, go on working.", Button: "Revoke", Back: "/admin/keys"}
	if sure, err := s.confirmed(w, r, page{Title: "Revoke the key “" + key.Name + "”?", Section: "keys"}, q); !sure {
		return err
	}
	if err := s.store.Accounts.RevokeKey(r.Context(), key.ID); err != nil {
		return err
	}
	return s.redirect(w, r, "/admin/keys", "Revoked.")
}
