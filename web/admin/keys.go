package admin

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/gorilla/mux"

	"feedweir/web/internal/httpio"
	"feedweir/web/internal/words"
	"feedweir/web/service"
)

type keyPages struct{ *Site }

func (s keyPages) routes() []httpio.Route {
	return []httpio.Route{
		s.route("GET /admin/keys", s.keysPage),
		s.route("POST /admin/keys", s.submitKey),
		s.route("GET /admin/keys/{id}", s.keyPage),
		s.route("POST /admin/keys/{id}", s.submitKeySettings),
		s.route("POST /admin/keys/{id}/revoke", s.submitRevoke),
	}
}

// A keyForm is the fields of a key's settings.
type keyForm struct{ formView }

// Allows reports whether a scope's box is ticked.
func (f keyForm) Allows(scope string) bool { return slices.Contains(f.Values["scopes"], scope) }

func keyValues(settings service.KeySettings) url.Values {
	values := url.Values{"name": {settings.Name}, "scopes": settings.Scopes, "folders": {folderLines(settings.Folders)}}
	if settings.MaxFeeds > 0 {
		values.Set("max_feeds", strconv.Itoa(settings.MaxFeeds))
	}
	values.Set("all_feeds", formatTick(settings.AllFeeds))
	return values
}

func keySettingsIn(form url.Values) (service.KeySettings, error) {
	settings := service.KeySettings{Name: form.Get("name"), Scopes: form["scopes"], Folders: foldersIn(form), AllFeeds: form.Get("all_feeds") != ""}
	var err error
	settings.MaxFeeds, err = strconv.Atoi(cmp.Or(strings.TrimSpace(form.Get("max_feeds")), "0"))
	if err != nil {
		return settings, service.AtField("max_feeds", service.Invalid("the limit must be a whole number, or blank for none"))
	}
	return settings, nil
}

func folderLines(folders []service.FolderText) string {
	var all []string
	for _, folder := range folders {
		all = append(all, string(folder))
	}
	return strings.Join(all, "\n")
}

func foldersIn(form url.Values) (folders []service.FolderText) {
	for _, line := range lines(form.Get("folders")) {
		folders = append(folders, service.FolderText(line))
	}
	return folders
}

func (s keyPages) keysPage(w http.ResponseWriter, r *http.Request) error {
	return s.showKeys(w, r, service.NewKey{}, nil)
}

// showKeys shows a key that was just made, or the form as it was typed if it was refused.
func (s keyPages) showKeys(w http.ResponseWriter, r *http.Request, made service.NewKey, refusal error) error {
	keys, err := s.service.Keys.List(r.Context())
	if err != nil {
		return err
	}
	form := url.Values{"scopes": {"read"}}
	if refusal != nil {
		form = r.PostForm
	}
	return s.render(w, r, "keys", page{Title: "Keys", Section: "keys", Problem: service.ProblemOf(refusal), Body: struct {
		Keys   []service.Key
		Made   service.NewKey
		Form   keyForm
		Base   string
		Needed bool
	}{keys, made, keyForm{viewForm(form, refusal)}, s.service.Base(r.Context()), s.service.Config.KeysNeeded}})
}

// submitKey does not redirect, as the secret is kept nowhere to show it from.
func (s keyPages) submitKey(w http.ResponseWriter, r *http.Request) error {
	var made service.NewKey
	settings, err := keySettingsIn(r.PostForm)
	if err == nil {
		made, err = s.service.Keys.Create(r.Context(), settings)
	}
	if err != nil && service.ProblemOf(err) == nil {
		return err
	}
	return s.showKeys(w, r, made, err)
}

func (s keyPages) keyPage(w http.ResponseWriter, r *http.Request) error { return s.showKey(w, r, nil) }

func (s keyPages) showKey(w http.ResponseWriter, r *http.Request, refusal error) error {
	key, err := s.service.Keys.Get(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	request, err := httpio.ReadQuery[service.PageRequest](r.URL.Query())
	if err != nil {
		return err
	}
	request.Lenient = true
	list, err := s.service.Keys.Feeds(r.Context(), key.ID, request)
	if err != nil {
		return err
	}
	hooks, err := s.service.Webhooks.OfKey(r.Context(), key.ID)
	if err != nil {
		return err
	}
	warnings, err := s.service.Search.FolderWarnings(r.Context(), key.Folders)
	if err != nil {
		return err
	}
	form := keyValues(key.KeySettings)
	if refusal != nil {
		form = r.PostForm
	}
	return s.render(w, r, "key", page{Title: key.Name, Section: "keys", Problem: service.ProblemOf(refusal), Body: struct {
		service.Key
		service.KeyFeedList
		pager
		Webhooks []service.Webhook
		Warnings []string
		Form     keyForm
	}{key, list, pager{list.Paging, r.URL.Query()}, hooks, warnings, keyForm{viewForm(form, refusal)}}})
}

func (s keyPages) submitKeySettings(w http.ResponseWriter, r *http.Request) error {
	key, err := s.service.Keys.Change(r.Context(), mux.Vars(r)["id"], func(settings *service.KeySettings) (err error) {
		*settings, err = keySettingsIn(overlay(keyValues(*settings), r.PostForm, "folders"))
		return err
	})
	if service.ProblemOf(err) != nil {
		return s.showKey(w, r, err)
	} else if err != nil {
		return err
	}
	return s.redirect(w, r, "/admin/keys/"+key.ID, "Saved.")
}

func (s keyPages) submitRevoke(w http.ResponseWriter, r *http.Request) error {
	key, err := s.service.Keys.Get(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	if !r.PostForm.Has("confirmed") {
		return s.askRevoke(w, r, &key)
	}
	if err := s.service.Keys.Revoke(r.Context(), key.ID); err != nil {
		return err
	}
	return s.redirect(w, r, "/admin/keys", "Revoked.")
}

func (s keyPages) askRevoke(w http.ResponseWriter, r *http.Request, key *service.Key) error {
	list, err := s.service.Keys.Feeds(r.Context(), key.ID, service.PageRequest{})
	if err != nil {
		return err
	}
	hooks, err := s.service.Webhooks.OfKey(r.Context(), key.ID)
	if err != nil {
		return err
	}
	sentences := []string{"It stops working at once, with its own addresses, its follows and its subscriptions at the hub. It reads or follows " + words.Count(list.Total, "feed") + "."}
	for _, hook := range hooks {
		sentences = append(sentences, "The webhook “"+hook.Title()+"” is disabled.")
	}
	sentences = append(sentences, "Your own proxy addresses go on working, so replace any that its holder knows.")
	q := question{Consequence: strings.Join(sentences, " "), Button: "Revoke", Back: "/admin/keys/" + key.ID}
	_, err = s.confirmed(w, r, page{Title: "Revoke the key “" + key.Name + "”?", Section: "keys"}, q)
	return err
}
