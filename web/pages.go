package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/hex"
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
)

//go:embed templates static openapi*.json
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
	Problem *problem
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

func (s *Server) render(w http.ResponseWriter, r *http.Request, name string, p page) error {
	if cookie, err := r.Cookie(noticeCookie); err == nil {
		fields, _ := url.ParseQuery(cookie.Value) // a damaged one gives no notice
		p.Notice = notice{tone(fields.Get("tone")), fields.Get("text")}
		s.setCookie(w, r, noticeCookie, "", -time.Second)
	}
	if held, ok := w.(*heldReply); ok {
		held.asks = p.Asks
	}
	p.Version = s.config.Version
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
		w.WriteHeader(p.Problem.status)
	}
	_, _ = body.WriteTo(w) // it fails only if the client has left
	return nil
}

// redirect goes on to one of our pages, which shows the good news, if any.
func (s *Server) redirect(w http.ResponseWriter, r *http.Request, path, news string) error {
	return s.redirectWith(w, r, path, notice{toneGood, news})
}

func (s *Server) redirectWith(w http.ResponseWriter, r *http.Request, path string, n notice) error {
	if n.Text != "" {
		s.setCookie(w, r, noticeCookie, url.Values{"tone": {string(n.Tone)}, "text": {n.Text}}.Encode(), time.Minute)
	}
	http.Redirect(w, r, s.prefix()+path, http.StatusSeeOther)
	return nil
}

// A question is asked before something that cannot be undone.
type question struct {
	Consequence, Button string
	Action, Back        string // paths
	Fields              url.Values
}

// confirmed reports whether the operator has answered the question, and asks it if not.
func (s *Server) confirmed(w http.ResponseWriter, r *http.Request, p page, q question) (bool, error) {
	if r.PostForm.Has("confirmed") {
		return true, nil
	}
	q.Action, q.Fields = r.URL.Path, r.PostForm
	p.Body, p.Asks = q, true
	return false, s.render(w, r, "confirm", p)
}

func serveStatic(w http.ResponseWriter, r *http.Request) error {
	name := mux.Vars(r)["file"]
	content, err := files.ReadFile("static/" + name)
	if err != nil {
		return &problem{http.StatusNotFound, "there is no such file"}
	}
	// Pages name each file with its fingerprint.
	if r.URL.Query().Get("v") == fingerprint(content) {
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	// The system's table of types is wrong about these on some machines.
	types := map[string]string{".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml"}
	w.Header().Set("Content-Type", types[path.Ext(name)])
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	return nil
}

func fingerprint(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:6])
}
