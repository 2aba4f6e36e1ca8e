package web

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"feedweir/web/internal/access"
)

const (
	loginCookie = "feedweir_login"
	loginLength = 30 * 24 * time.Hour
)

func (s *Server) needBearer(next handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		scheme, password, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") || password == "" {
			return &problem{http.StatusUnauthorized, "send the admin password in the header Authorization: Bearer <password>"}
		}
		if _, err := s.checkPassword(r, password); err != nil {
			return err
		}
		return next(w, r)
	}
}

func (s *Server) checkPassword(r *http.Request, password string) (hash string, err error) {
	client := s.parts.Front.Client(r)
	hash, err = s.gate.Check(r.Context(), client, password)
	if errors.Is(err, access.ErrWrong) {
		s.log.Warn("wrong admin password", "client", client.String())
	}
	return hash, err
}

// needLogin guards a page. A handler behind it finds a posted form read, and acts on it once.
func (s *Server) needLogin(next handler) handler {
	next = s.once(next)
	return func(w http.ResponseWriter, r *http.Request) error {
		// A browser sends several if another feedweir is on the same host, under a shorter path.
		for _, cookie := range r.CookiesNamed(loginCookie) {
			if ok, err := s.store.Accounts.LoggedIn(r.Context(), cookie.Value); err != nil {
				return err
			} else if ok {
				return next(w, r)
			}
		}
		if r.Method == http.MethodPost {
			return s.holdForm(w, r, next)
		} else if r.URL.RequestURI() == "/admin/" {
			return s.redirect(w, r, "/admin/login", "")
		}
		return s.redirect(w, r, "/admin/login?next="+url.QueryEscape(r.URL.RequestURI()), "")
	}
}

// A loginForm asks for the password, and sends it to Action with some hidden Fields.
type loginForm struct {
	Action   string
	Fields   url.Values
	Held     bool   // the fields are those of a form that was sent after the login had ended
	LostFile string // the name of a file that came with it
}

// heldPasswordField is not "password", which the held form may have too.
const heldPasswordField = "admin_password"

// holdForm takes a form that came without a login. It hands the form back inside
// the login page, and acts on it when it returns with the password.
func (s *Server) holdForm(w http.ResponseWriter, r *http.Request, act handler) error {
	file, err := readFormWithoutFiles(w, r)
	if err != nil {
		return err
	} else if !r.PostForm.Has(onceField) {
		return s.redirect(w, r, "/admin/login", "")
	}
	form := loginForm{r.URL.RequestURI(), r.PostForm, true, file}
	if !r.PostForm.Has(heldPasswordField) {
		return s.render(w, r, "login", page{Title: "Log in", Body: form})
	}
	password := r.PostForm.Get(heldPasswordField)
	r.PostForm.Del(heldPasswordField)
	if err := s.beginLogin(w, r, password); err != nil {
		return s.refuseLogin(w, r, form, err)
	}
	return act(w, r)
}

func (s *Server) loginPage(w http.ResponseWriter, r *http.Request) error {
	form := loginForm{Action: "/admin/login", Fields: url.Values{"next": {r.URL.Query().Get("next")}}}
	return s.render(w, r, "login", page{Title: "Log in", Body: form})
}

func (s *Server) logIn(w http.ResponseWriter, r *http.Request) error {
	if err := readForm(w, r); err != nil {
		return err
	}
	next := r.PostForm.Get("next")
	if err := s.beginLogin(w, r, r.PostForm.Get("password")); err != nil {
		return s.refuseLogin(w, r, loginForm{Action: "/admin/login", Fields: url.Values{"next": {next}}}, err)
	}
	return s.redirect(w, r, localPath(next, "/admin/"), "")
}

func (s *Server) beginLogin(w http.ResponseWriter, r *http.Request, password string) error {
	hash, err := s.checkPassword(r, password)
	if err != nil {
		return err
	}
	token, err := s.store.Accounts.CreateLogin(r.Context(), hash, loginLength)
	if err == nil {
		s.setCookie(w, r, loginCookie, token, loginLength)
	}
	return err
}

func (s *Server) refuseLogin(w http.ResponseWriter, r *http.Request, form loginForm, err error) error {
	p := problemOf(err)
	if p == nil {
		return err
	} else if p.status == http.StatusUnauthorized {
		p.status = http.StatusForbidden // a 401 must offer an HTTP challenge, which a form is not
	}
	sayWhenToRetry(w, err)
	return s.render(w, r, "login", page{Title: "Log in", Problem: p, Body: form})
}

func (s *Server) logOut(w http.ResponseWriter, r *http.Request) error {
	for _, cookie := range r.CookiesNamed(loginCookie) {
		if err := s.store.Accounts.EndLogin(r.Context(), cookie.Value); err != nil {
			return err
		}
	}
	s.setCookie(w, r, loginCookie, "", -time.Second)
	return s.redirect(w, r, "/admin/login", "")
}

// setCookie keeps a cookie to the pages, away from feeds and whatever else shares the host.
func (s *Server) setCookie(w http.ResponseWriter, r *http.Request, name, value string, length time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: name, Value: value, Path: s.prefix() + "/admin", MaxAge: int(length / time.Second),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: s.reachedByTLS(r),
	})
}

// reachedByTLS also believes the browser, as a front may fail to say that it ended TLS.
func (s *Server) reachedByTLS(r *http.Request) bool {
	return strings.HasPrefix(s.parts.Front.Origin(r), "https:") || strings.HasPrefix(r.Header.Get("Origin"), "https:")
}

// localPath returns a path that a form asked to go on to, if it is one of our pages.
func localPath(asked, fallback string) string {
	target, err := url.Parse(asked)
	if err != nil || !strings.HasPrefix(asked, "/admin/") || strings.Contains(target.Path, "..") || strings.Contains(asked, `\`) {
		return fallback
	}
	return asked
}
