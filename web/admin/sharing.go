package admin

import (
	"context"
	"net/http"
	"net/url"

	"github.com/gorilla/mux"

	"feedweir/store/feeds"
	"feedweir/web/internal/httpio"
	"feedweir/web/internal/words"
	"feedweir/web/service"
)

type sharingPages struct{ *Site }

func (s sharingPages) routes() []httpio.Route {
	return []httpio.Route{
		s.route("POST /admin/feeds/{id}/new-address", s.submitNewAddress),
		s.route("POST /admin/views/{id}/new-address", s.submitNewAddress),
		s.route("GET /admin/feeds/{id}/redirect", s.redirectPage),
		s.route("GET /admin/views/{id}/redirect", s.redirectPage),
		s.route("POST /admin/feeds/{id}/redirect", s.submitRedirect),
		s.route("POST /admin/views/{id}/redirect", s.submitRedirect),
		s.route("GET /admin/addresses", httpio.InTurn(s.service, s.addressesPage)),
		s.route("POST /admin/addresses", httpio.InTurn(s.service, s.submitAddresses)),
	}
}

// A served is a feed or a view, as the forms about its address need it.
type served struct {
	feed                 feeds.Feed
	title, section, path string
}

func (s sharingPages) servedIn(r *http.Request) (served, error) {
	id := mux.Vars(r)["id"]
	if !feeds.IsView(id) {
		feed, err := s.service.Feeds.Get(r.Context(), id)
		return served{feed, service.TitleOf(&feed), "feeds", "/admin/feeds/" + feed.ID}, err
	}
	view, err := s.service.Views.Get(r.Context(), id)
	if err != nil {
		return served{}, err
	}
	feed, err := s.service.Feeds.Stored(r.Context(), id)
	return served{feed, view.Name, "views", "/admin/views/" + id}, err
}

func (s sharingPages) submitNewAddress(w http.ResponseWriter, r *http.Request) error {
	it, err := s.servedIn(r)
	if err != nil {
		return err
	}
	consequence := "Whoever reads it at the old address gets 404 from now on, and subscriptions at the hub end. It has had " + words.Count(it.feed.Audience.Count(), "reader") + "."
	if merged := len(it.feed.Merged); merged > 0 {
		consequence += " The addresses of " + words.Count(merged, "merged feed") + " are replaced too."
	}
	consequence += " Keys have their own addresses, which stay. Views and webhooks go on."
	if s.service.Config.OpenAccess && !it.feed.Private() && !it.feed.IsView() {
		consequence += " Access is open, so anyone who asks for the publisher’s URL is told the new one, unless you make the feed private."
	}
	q := question{Consequence: consequence, Button: "Replace the address", Back: it.path}
	if sure, err := s.confirmed(w, r, page{Title: "Give “" + it.title + "” a new proxy address?", Section: it.section}, q); !sure {
		return err
	}
	if _, err := s.service.Sharing.ReplaceAddress(r.Context(), it.feed.ID); err != nil {
		return err
	}
	return s.redirect(w, r, it.path, "It has a new proxy address. Give that to your reader.")
}

func (s sharingPages) redirectPage(w http.ResponseWriter, r *http.Request) error {
	it, err := s.servedIn(r)
	if err != nil {
		return err
	}
	redirect := service.RedirectOf(it.feed.Settings)
	redirect.RedirectTemporary = redirect.RedirectTemporary || redirect.RedirectTo == ""
	return s.showRedirect(w, r, &it, encodeForm(redirect), nil)
}

func (s sharingPages) showRedirect(w http.ResponseWriter, r *http.Request, it *served, form url.Values, refusal error) error {
	return s.render(w, r, "redirect", page{Title: "Send readers elsewhere", Section: it.section, Problem: service.ProblemOf(refusal), Body: struct {
		Name, Path string
		Form       formView
	}{it.title, it.path, viewForm(form, refusal)}})
}

func (s sharingPages) submitRedirect(w http.ResponseWriter, r *http.Request) error {
	it, err := s.servedIn(r)
	if err != nil {
		return err
	}
	redirect, err := decodeForm[service.Redirect](r.PostForm)
	if err == nil {
		err = s.service.Sharing.CheckRedirect(r.Context(), &it.feed, redirect)
	}
	if service.ProblemOf(err) != nil {
		return s.showRedirect(w, r, &it, r.PostForm, err)
	} else if err != nil {
		return err
	}
	if redirect.RedirectTo != "" && !redirect.RedirectTemporary && redirect != service.RedirectOf(it.feed.Settings) {
		q := question{Button: "Send them for good", Back: it.path + "/redirect", Consequence: "Whoever reads it at your proxy address is sent to " + redirect.RedirectTo +
			" with a 301. Readers store that, and you cannot call them back. It has had " + words.Count(it.feed.Audience.Count(), "reader") + "."}
		if sure, err := s.confirmed(w, r, page{Title: "Send the readers of “" + it.title + "” away for good?", Section: it.section}, q); !sure {
			return err
		}
	}
	if err := s.service.Sharing.SetRedirect(r.Context(), it.feed.ID, redirect); err != nil {
		return err
	}
	if redirect.RedirectTo == "" {
		return s.redirect(w, r, it.path, "Its readers are served here.")
	}
	return s.redirect(w, r, it.path, "Its readers are now sent on.")
}

const addressesPath = "/admin/addresses"

func (s sharingPages) addressesPage(w http.ResponseWriter, r *http.Request) error {
	state, err := s.service.Sharing.SendBackState(r.Context())
	if err != nil {
		return err
	}
	return s.render(w, r, "addresses", page{Title: "All addresses", Section: "keys", Body: state})
}

func (s sharingPages) submitAddresses(w http.ResponseWriter, r *http.Request) error {
	sharing := s.service.Sharing
	act := func(do func(context.Context) (service.SendBack, error), news string) error {
		if _, err := do(r.Context()); err != nil {
			return err
		}
		return s.redirect(w, r, addressesPath, news)
	}
	switch r.PostForm.Get("action") {
	case "send-back":
		return act(sharing.SendBack, "Readers are sent to the publishers for now. Check yours, and then confirm.")
	case "cancel":
		return act(sharing.CancelSendBack, "Readers are served here again.")
	case "confirm":
		state, err := sharing.SendBackState(r.Context())
		if err != nil {
			return err
		}
		q := question{Button: "Send them back for good", Back: addressesPath, Consequence: "The readers of " + words.Count(state.Unconfirmed, "feed") +
			" get a 301 to the publisher. They store that, and you cannot call them back."}
		if sure, err := s.confirmed(w, r, page{Title: "Send readers back for good?", Section: "keys"}, q); !sure {
			return err
		}
		return act(sharing.ConfirmSendBack, "Readers are sent back for good. Keep feedweir running until each has asked once.")
	case "replace":
		return s.submitNewAddresses(w, r)
	default:
		return service.Invalid("the form names no action")
	}
}

func (s sharingPages) submitNewAddresses(w http.ResponseWriter, r *http.Request) error {
	q := question{Button: "Replace them all", Back: addressesPath, Consequence: "Every reader that uses one of your proxy addresses, of a feed or a view, " +
		"gets 404 until you give it the new one, and its subscriptions at the hub end. Keys have their own addresses, which stay."}
	if sure, err := s.confirmed(w, r, page{Title: "Replace all proxy addresses?", Section: "keys"}, q); !sure {
		return err
	}
	count, err := s.service.Sharing.ReplaceAllAddresses(r.Context())
	if err != nil {
		return err
	}
	return s.redirect(w, r, addressesPath, "Replaced "+words.Count(count, "address")+". Export the feeds, and give the file to your reader.")
}

// askPrivate names who is cut off by a form that makes a feed private, and offers a new address.
func (s *Site) askPrivate(w http.ResponseWriter, r *http.Request, cutoff *service.Cutoff) error {
	return s.render(w, r, "private", page{Title: "Make “" + cutoff.Feed.Title + "” private?", Section: "feeds", Asks: true, Body: struct {
		*service.Cutoff
		Action string
		Fields url.Values
	}{cutoff, r.URL.Path, r.PostForm}})
}

// replaceIfAsked acts on askPrivate's offer, and returns a sentence for the notice.
func (s *Site) replaceIfAsked(r *http.Request, id string) (news string, _ error) {
	if r.PostForm.Get("new_address") == "" {
		return "", nil
	}
	_, err := s.service.Sharing.ReplaceAddress(r.Context(), id)
	return " It has a new proxy address.", err
}
