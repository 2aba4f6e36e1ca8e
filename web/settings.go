package web

import (
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/gorilla/mux"

	"feedweir/store/feeds"
	storemask "feedweir/store/mask"
	"feedweir/web/internal/mask"
)

const (
	maxName    = 1000 // characters of a title or a folder's name
	maxFolders = 100  // of one feed
)

// A settingsView is a feed's settings with their secrets hidden. A change is
// written over it, so a secret that comes back still hidden is kept.
type settingsView struct {
	Title       string     `json:"title"`
	Folders     [][]string `json:"folders"`
	Strategy    string     `json:"strategy"`
	Urgent      bool       `json:"urgent"`
	MinInterval interval   `json:"min_interval"`
	MaxInterval interval   `json:"max_interval"`
	Paused      bool       `json:"paused"`
	Charset     string     `json:"charset"`

	Username  string       `json:"username"`
	Password  string       `json:"password"`
	Bearer    string       `json:"bearer"`
	Cookie    string       `json:"cookie"`
	Headers   []headerView `json:"headers"`
	UserAgent string       `json:"user_agent"`
	HTTP1     bool         `json:"http1"`
	Proxy     string       `json:"proxy"`
	// Certificate is the fingerprint of one to trust, whoever signed it.
	Certificate string `json:"trusted_certificate"`
}

type headerView struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func viewSettings(settings feeds.Settings) settingsView {
	request := settings.Request
	view := settingsView{
		Title: mask.Text(settings.Title), Folders: [][]string{}, Strategy: settings.Strategy, Urgent: settings.Urgent,
		MinInterval: interval(settings.MinInterval), MaxInterval: interval(settings.MaxInterval), Paused: settings.Paused, Charset: settings.Charset,
		Username: request.Username, Password: mask.Secret(request.Password), Bearer: mask.Secret(request.Bearer),
		Cookie: mask.Secret(request.Cookie), Headers: []headerView{},
		UserAgent: request.UserAgent, HTTP1: request.HTTP1, Proxy: mask.URL(request.Proxy), Certificate: request.Certificate,
	}
	if request.Password == "" || storemask.LooksRandom(request.Username) {
		view.Username = mask.Secret(request.Username) // some services take their token as the user name
	}
	for _, folder := range settings.Folders {
		view.Folders = append(view.Folders, append([]string{}, folder...))
	}
	for _, header := range request.Headers {
		if !request.PlainHeaders || !header.Plain() {
			header.Value = mask.Secret(header.Value)
		}
		view.Headers = append(view.Headers, headerView(header))
	}
	return view
}

// applyTo is the inverse of viewSettings.
func (v *settingsView) applyTo(settings *feeds.Settings) error {
	if err := checkNames(v.Title, nil); err != nil {
		return err // before it is tidied, which would cut it
	}
	old := settings.Request
	unhide := func(typed, stored string) string {
		if typed == mask.Hidden {
			return stored
		}
		return typed
	}
	request := feeds.Request{
		Username: unhide(v.Username, old.Username), Password: unhide(v.Password, old.Password),
		Bearer: unhide(v.Bearer, old.Bearer), Cookie: unhide(v.Cookie, old.Cookie),
		UserAgent: v.UserAgent, HTTP1: v.HTTP1, Retired: old.Retired, PlainHeaders: old.PlainHeaders,
	}
	var err error
	if request.Proxy, err = unmaskProxy(v.Proxy, old.Proxy); err != nil {
		return err
	} else if request.Certificate, err = feeds.ParseFingerprint(v.Certificate); err != nil {
		return invalid("%s", err)
	}
	unused := slices.Clone(old.Headers)
	for _, header := range v.Headers {
		if header.Value == mask.Hidden {
			i := slices.IndexFunc(unused, func(h feeds.Header) bool { return strings.EqualFold(h.Name, header.Name) })
			if i < 0 {
				return invalid("a new or renamed header needs its value typed in")
			}
			header.Value = unused[i].Value
			unused = slices.Delete(unused, i, i+1)
		}
		request.Headers = append(request.Headers, feeds.Header(header))
	}
	if v.Title != mask.Text(settings.Title) {
		settings.Title = tidyName(v.Title)
	}
	settings.Folders, settings.Strategy, settings.Charset = v.Folders, v.Strategy, v.Charset
	settings.MinInterval, settings.MaxInterval = time.Duration(v.MinInterval), time.Duration(v.MaxInterval)
	settings.Urgent, settings.Paused, settings.Request = v.Urgent, v.Paused, request
	return nil
}

func unmaskProxy(typed, stored string) (string, error) {
	if typed == mask.URL(stored) {
		return stored, nil
	} else if strings.Contains(typed, mask.Hidden+"@") {
		return "", invalid("the proxy has changed, so type its user name and password again")
	}
	return typed, nil
}

func checkNames(title string, folders [][]string) error {
	if len(folders) > maxFolders {
		return invalid("a feed may be in at most %d folders", maxFolders)
	}
	names := slices.Concat(folders...)
	if slices.ContainsFunc(names, func(name string) bool { return strings.TrimSpace(name) == "" }) {
		return invalid("a folder needs a name")
	}
	if slices.ContainsFunc(append(names, title), func(name string) bool { return utf8.RuneCountInString(name) > maxName }) {
		return invalid("a title or a folder's name may have at most %s characters", number(maxName))
	}
	return nil
}

// tidyName makes a name one line of valid text, cut to maxName.
func tidyName(name string) string {
	name = strings.Map(func(c rune) rune {
		if unicode.IsControl(c) {
			return ' '
		}
		return c
	}, name)
	if utf8.RuneCountInString(name) > maxName {
		name = string([]rune(name)[:maxName])
	}
	return strings.TrimSpace(name)
}

// An edit writes a request's changes over the settings as they are.
type edit func(*settingsView) error

func (s *Server) applyEdit(settings *feeds.Settings, change edit) error {
	view := viewSettings(*settings)
	if err := change(&view); err != nil {
		return err
	}
	if err := view.applyTo(settings); err != nil {
		return err
	}
	return s.checkSettings(*settings)
}

func (s *Server) checkSettings(settings feeds.Settings) error {
	if err := s.parts.Poller.CheckSettings(settings); err != nil {
		return invalid("%s", err)
	}
	return checkNames(settings.Title, settings.Folders)
}

// changeFeed applies the body of a PATCH: the address and the settings together, or neither.
func (s *Server) changeFeed(r *http.Request, body []byte) (feeds.Feed, error) {
	feed, err := s.feedByID(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return feed, err
	}
	named := addRequest{URL: mask.URL(feed.URL)}
	if err := decodeJSON(body, &named); err != nil {
		return feed, err
	}
	change := func(view *settingsView) error {
		request := addRequest{settingsView: *view}
		err := decodeJSON(body, &request)
		*view = request.settingsView
		return err
	}
	if named.URL == mask.URL(feed.URL) {
		return s.parts.Poller.Configure(r.Context(), feed.ID, func(settings *feeds.Settings) error { return s.applyEdit(settings, change) })
	}
	to, err := s.newAddress(r, &feed, named.URL)
	if err != nil {
		return feed, err
	}
	return s.moveFeed(r, feed.ID, to, change)
}

func (s *Server) patchFeed(w http.ResponseWriter, r *http.Request) error {
	body, err := readBody(w, r)
	if err != nil {
		return err
	}
	feed, err := s.changeFeed(r, body)
	if err != nil {
		return err
	}
	return s.writeFeed(w, r, http.StatusOK, &feed)
}
