package service

import (
	"slices"
	"strings"
	"time"

	"feedweir/poller/article"
	"feedweir/store/duration"
	"feedweir/store/feeds"
)

// Settings are a feed's settings with their secrets hidden. A change is
// written over it, so a secret that comes back still hidden is kept.
//
// The API, its description and the forms all follow the tags. A setting
// marked bulk can also be changed for many feeds at once.
type Settings struct {
	Title       string     `json:"title" form:"title"`
	Folders     [][]string `json:"folders" form:"folders" doc:"Each is a path of names."`
	Strategy    string     `json:"strategy" form:"strategy" bulk:"true"`
	Urgent      bool       `json:"urgent" form:"urgent" bulk:"true"`
	MinInterval Interval   `json:"min_interval" form:"min_interval" bulk:"true"`
	MaxInterval Interval   `json:"max_interval" form:"max_interval" bulk:"true"`
	Paused      bool       `json:"paused" form:"-" bulk:"true"`
	Retention   string     `json:"retention" form:"retention" bulk:"true" doc:"How long history is kept: a length of time, 0s or forever. Empty follows --retention."`
	FullText    bool       `json:"full_text" form:"full_text" bulk:"true" doc:"Fetch each new entry's page for its article."`
	Selector    string     `json:"selector" form:"selector" doc:"The CSS selector of that article. Empty finds it by itself."`
	Redirect
	RequestSettings
}

// RequestSettings are those that a private or difficult feed needs.
type RequestSettings struct {
	Private     bool     `json:"private" form:"private" doc:"Keeps it from keys, and from views and webhooks that do not name it. Credentials turn it on."`
	Charset     string   `json:"charset" form:"charset" doc:"Overrides the label that the feed gives its text."`
	Username    string   `json:"username" form:"username"`
	Password    string   `json:"password" form:"password"`
	Bearer      string   `json:"bearer" form:"bearer"`
	Cookie      string   `json:"cookie" form:"cookie"`
	Headers     []Header `json:"headers" form:"headers"`
	UserAgent   string   `json:"user_agent" form:"user_agent" bulk:"true"`
	HTTP1       bool     `json:"http1" form:"http1" bulk:"true"`
	Proxy       string   `json:"proxy" form:"proxy" bulk:"true" doc:"An http, https or socks5 URL."`
	Certificate string   `json:"trusted_certificate" form:"certificate" doc:"The SHA-256 fingerprint of one to trust, whoever signed it."`
}

// A Header is an extra request header.
type Header struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// SettingsOf hides the secrets of stored settings.
func SettingsOf(settings feeds.Settings) Settings {
	request := settings.Request
	view := Settings{
		Title:       feeds.HideLogins(settings.Title),
		Folders:     [][]string{},
		Strategy:    settings.Strategy,
		Urgent:      settings.Urgent,
		MinInterval: Interval(settings.MinInterval),
		MaxInterval: Interval(settings.MaxInterval),
		Paused:      settings.Paused,
		Retention:   formatRetention(settings.Retention),
		FullText:    settings.FullText,
		Selector:    settings.Selector,
		Redirect:    RedirectOf(settings),
		RequestSettings: RequestSettings{
			Private:     settings.Private || request.Private(),
			Charset:     settings.Charset,
			Username:    request.Username,
			Password:    hide(request.Password),
			Bearer:      hide(request.Bearer),
			Cookie:      hide(request.Cookie),
			Headers:     []Header{},
			UserAgent:   request.UserAgent,
			HTTP1:       request.HTTP1,
			Proxy:       hideLogin(request.Proxy),
			Certificate: request.Certificate,
		},
	}
	if request.Password == "" {
		view.Username = hide(request.Username) // some services take their token as the user name
	}
	for _, folder := range settings.Folders {
		view.Folders = append(view.Folders, append([]string{}, folder...))
	}
	for _, header := range request.Headers {
		if !request.PlainHeaders || !header.Plain() {
			header.Value = hide(header.Value)
		}
		view.Headers = append(view.Headers, Header(header))
	}
	return view
}

// applyTo is the inverse of SettingsOf.
func (v *Settings) applyTo(settings *feeds.Settings) error {
	if err := checkNames(v.Title, nil); err != nil {
		return err // before it is tidied, which would cut it
	}
	old := settings.Request
	request := feeds.Request{
		Username: unhide(v.Username, old.Username), Password: unhide(v.Password, old.Password),
		Bearer: unhide(v.Bearer, old.Bearer), Cookie: unhide(v.Cookie, old.Cookie),
		UserAgent: v.UserAgent, HTTP1: v.HTTP1, Retired: old.Retired, PlainHeaders: old.PlainHeaders,
	}
	var err error
	request.Proxy, err = unmaskProxy(v.Proxy, old.Proxy)
	if err != nil {
		return err
	}
	request.Certificate, err = feeds.ParseFingerprint(v.Certificate)
	if err != nil {
		return Invalid("%s", err)
	}
	var stored []Header
	for _, header := range old.Headers {
		stored = append(stored, Header(header))
	}
	headers, err := unhideHeaders(v.Headers, stored)
	if err != nil {
		return err
	}
	for _, header := range headers {
		request.Headers = append(request.Headers, feeds.Header(header))
	}
	if err := v.applyPrivacy(settings, request); err != nil {
		return err
	}
	if err := v.Redirect.applyTo(settings); err != nil {
		return err
	}
	if v.Title != feeds.HideLogins(settings.Title) {
		settings.Title = tidyName(v.Title)
	}
	// A bulk change compares the result, and would take an empty list for a change from nil.
	if !slices.EqualFunc(settings.Folders, v.Folders, slices.Equal) {
		settings.Folders = v.Folders
	}
	settings.Retention, err = parseRetention(v.Retention)
	if err != nil {
		return err
	}
	if err := article.CheckSelector(v.Selector); err != nil {
		return AtField("selector", Invalid("%s", err))
	}
	settings.FullText = v.FullText
	settings.Selector = strings.TrimSpace(v.Selector)
	settings.Strategy = v.Strategy
	settings.Charset = v.Charset
	settings.MinInterval = time.Duration(v.MinInterval)
	settings.MaxInterval = time.Duration(v.MaxInterval)
	settings.Urgent = v.Urgent
	settings.Paused = v.Paused
	settings.Request = request
	return nil
}

// applyPrivacy refuses to make a feed public while its new request has credentials.
func (v *Settings) applyPrivacy(settings *feeds.Settings, request feeds.Request) error {
	request.Retired = ""
	request.PlainHeaders = request.PlainHeaders || len(settings.Request.Headers) == 0
	if !v.Private && settings.Request.Private() && request.Private() {
		return AtField("private", Invalid("a feed is private while it has credentials; remove them to make it public"))
	}
	settings.Private = v.Private
	return nil
}

const forever = "forever"

func formatRetention(retention *time.Duration) string {
	switch {
	case retention == nil:
		return ""
	case *retention == feeds.Forever:
		return forever
	default:
		return duration.Format(*retention)
	}
}

func parseRetention(typed string) (*time.Duration, error) {
	switch strings.ToLower(strings.TrimSpace(typed)) {
	case "":
		return nil, nil
	case forever:
		return new(feeds.Forever), nil
	}
	retention, err := duration.Parse(typed)
	if err != nil {
		return nil, AtField("retention", Invalid("retention must be forever, a length of time like 90 days, or 0s to keep no history"))
	}
	return &retention, nil
}

// FolderNames lists the folders that the feed is in.
func (v Settings) FolderNames() (names []string) {
	for _, folder := range v.Folders {
		if len(folder) > 0 {
			names = append(names, feeds.FormatFolder(folder))
		}
	}
	return names
}
