package admin

import (
	"bytes"
	"crypto/rand"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/mux"

	"feedweir/web/internal/chart"
	"feedweir/web/internal/httpio"
	"feedweir/web/internal/words"
	"feedweir/web/service"
)

func templateFuncs(prefix string, now func() time.Time) template.FuncMap {
	return template.FuncMap{
		"link": func(parts ...string) string { return prefix + strings.Join(parts, "") },
		"static": func(name string) (string, error) {
			content, err := files.ReadFile("static/" + name)
			return prefix + "/admin/static/" + name + "?v=" + httpio.Fingerprint(content), err
		},
		"relative":  func(t time.Time) string { return words.Relative(t, now()) },
		"groupPath": groupPath,
		"hostPath":  hostPath,
		"random":    rand.Text,
		"number":    words.Number[int],
		"number64":  words.Number[int64],
		"rate":      words.Rate,
		"count":     words.Count,
		"bytes":     words.Bytes,
		"sentence":  words.Sentence,
		"percent":   chart.Percent,
	}
}

// setCookie keeps a cookie to the pages, away from feeds and whatever else shares the host.
func (s *Site) setCookie(w http.ResponseWriter, r *http.Request, name, value string, length time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: name, Value: value, Path: s.service.Prefix() + "/admin", MaxAge: int(length / time.Second),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: s.reachedByTLS(r),
	})
}

// reachedByTLS also believes the browser, as a front may fail to say that it ended TLS.
func (s *Site) reachedByTLS(r *http.Request) bool {
	return strings.HasPrefix(service.CallerOf(r.Context()).Origin, "https:") || strings.HasPrefix(r.Header.Get("Origin"), "https:")
}

//go:embed templates static
var files embed.FS

const noticeCookie = "feedweir_notice"

// A notice says what came of a form, once, on the next page.
type notice struct {
	Tone tone
	Text string
}

type tone string

const (
	toneGood tone = "good"
	toneWarn tone = "warn"
	toneBad  tone = "bad"
)

// A page is what every template is given.
type page struct {
	Title string
	// Section is the entry of the menu that the page is under. Without one, the page has no menu.
	Section string
	Notice  notice
	Problem *service.Problem
	// Busy makes the page load again shortly, as it shows work under way.
	Busy bool
	// Asks says that the page answers a form with a question or a preview, and that nothing was done.
	Asks    bool
	Version string
	Body    any // of a type that only the page's own template knows
}

// pages parses each template when it is first shown, so an idle daemon holds none.
type pages struct {
	byName map[string]func() (*template.Template, error)
}

func newPages(prefix string, now func() time.Time) *pages {
	p := &pages{byName: map[string]func() (*template.Template, error){}}
	names, _ := fs.Glob(files, "templates/*.html") // the pattern is well formed
	for _, name := range names {
		p.byName[strings.TrimSuffix(path.Base(name), ".html")] = sync.OnceValues(func() (*template.Template, error) {
			return template.New("").Funcs(templateFuncs(prefix, now)).ParseFS(files, "templates/shared/*.html", name)
		})
	}
	return p
}

func (s *Site) render(w http.ResponseWriter, r *http.Request, name string, p page) error {
	if cookie, err := r.Cookie(noticeCookie); err == nil {
		fields, _ := url.ParseQuery(cookie.Value) // a damaged one gives no notice
		p.Notice = notice{tone(fields.Get("tone")), fields.Get("text")}
		s.setCookie(w, r, noticeCookie, "", -time.Second)
	}
	if held, ok := w.(*heldReply); ok {
		held.asks = p.Asks
	}
	p.Version = s.service.Config.Version
	var body bytes.Buffer
	parsed, err := s.pages.byName[name]()
	if err == nil {
		err = parsed.ExecuteTemplate(&body, "layout", p)
	}
	if err != nil {
		return fmt.Errorf("render the page %s: %w", name, err)
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if p.Problem != nil {
		w.WriteHeader(p.Problem.Status)
	}
	_, _ = body.WriteTo(w) // it fails only if the client has left
	return nil
}

// redirect goes on to one of our pages, which shows the good news, if any.
func (s *Site) redirect(w http.ResponseWriter, r *http.Request, path, news string) error {
	return s.redirectWith(w, r, path, notice{toneGood, news})
}

func (s *Site) redirectWith(w http.ResponseWriter, r *http.Request, path string, n notice) error {
	if n.Text != "" {
		s.setCookie(w, r, noticeCookie, url.Values{"tone": {string(n.Tone)}, "text": {n.Text}}.Encode(), time.Minute)
	}
	http.Redirect(w, r, s.service.Prefix()+path, http.StatusSeeOther)
	return nil
}

// A question is asked before something that cannot be undone.
type question struct {
	Consequence, Button string
	Action, Back        string // paths
	Fields              url.Values
	Affected            []affected
}

// An affected names those that an action concerns, and says how. Without names it is not shown.
type affected struct {
	How   string
	Names []string
}

// shownAffected bounds the names in a question.
const shownAffected = 20

// Shown returns the first names.
func (a affected) Shown() []string { return a.Names[:min(len(a.Names), shownAffected)] }

// More counts the names that are not shown.
func (a affected) More() int { return max(0, len(a.Names)-shownAffected) }

// confirmed reports whether the operator has answered the question, and asks it if not.
func (s *Site) confirmed(w http.ResponseWriter, r *http.Request, p page, q question) (bool, error) {
	if r.PostForm.Has("confirmed") {
		return true, nil
	}
	q.Action = r.URL.RequestURI()
	q.Fields = r.PostForm
	p.Body = q
	p.Asks = true
	return false, s.render(w, r, "confirm", p)
}

func serveStatic(w http.ResponseWriter, r *http.Request) error {
	name := mux.Vars(r)["file"]
	content, err := files.ReadFile("static/" + name)
	if err != nil {
		return &service.Problem{Status: http.StatusNotFound, Detail: "there is no such file"}
	}
	// Pages name each file with its fingerprint.
	if r.URL.Query().Get("v") == httpio.Fingerprint(content) {
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	// The system's table of types is wrong about these on some machines.
	types := map[string]string{".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml"}
	w.Header().Set("Content-Type", types[path.Ext(name)])
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	return nil
}

// errorPage offers to send a form again, if it failed through no fault of its own.
func errorPage(r *http.Request, p *service.Problem) page {
	var again struct {
		Action string
		Fields url.Values
	}
	if p.Status >= http.StatusInternalServerError && r.PostForm.Has(onceField) && len(filesOf(r)) == 0 {
		again.Action = r.URL.RequestURI()
		again.Fields = r.PostForm
	}
	return page{Title: http.StatusText(p.Status), Problem: p, Body: again}
}
