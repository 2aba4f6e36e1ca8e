package admin

import (
	"net/http"
	"net/url"
	"strings"
	"time"

	"feedweir/web/internal/httpio"
	"feedweir/web/service"
)

type loginPages struct{ *Site }

func (s loginPages) routes() []httpio.Route {
	return []httpio.Route{
		s.route("POST /admin/logout", s.logOut),
		openRoute("GET /admin/login", s.loginPage),
		openRoute("POST /admin/login", s.logIn),
	}
}

const loginCookie = "feedweir_login"

// needLogin guards a page. A handler behind it finds a posted form read, and acts on it once.
func (s loginPages) needLogin(next httpio.Handler) httpio.Handler {
	next = s.once(next)
	return func(w http.ResponseWriter, r *http.Request) error {
		// A browser sends several if another feedweir is on the same host, under a shorter path.
		for _, cookie := range r.CookiesNamed(loginCookie) {
			if ok, err := s.service.Logins.Valid(r.Context(), cookie.Value); err != nil {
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
func (s loginPages) holdForm(w http.ResponseWriter, r *http.Request, act httpio.Handler) error {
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

func (s loginPages) loginPage(w http.ResponseWriter, r *http.Request) error {
	form := loginForm{Action: "/admin/login", Fields: url.Values{"next": {r.URL.Query().Get("next")}}}
	return s.render(w, r, "login", page{Title: "Log in", Body: form})
}

func (s loginPages) logIn(w http.ResponseWriter, r *http.Request) error {
	if err := readForm(w, r); err != nil {
		return err
	}
	next := r.PostForm.Get("next")
	if err := s.beginLogin(w, r, r.PostForm.Get("password")); err != nil {
		return s.refuseLogin(w, r, loginForm{Action: "/admin/login", Fields: url.Values{"next": {next}}}, err)
	}
	return s.redirect(w, r, localPath(next, "/admin/"), "")
}

func (s loginPages) beginLogin(w http.ResponseWriter, r *http.Request, password string) error {
	token, err := s.service.Logins.Create(r.Context(), password)
	if err == nil {
		s.setCookie(w, r, loginCookie, token, service.LoginLength)
	}
	return err
}

func (s loginPages) refuseLogin(w http.ResponseWriter, r *http.Request, form loginForm, err error) error {
	p := service.ProblemOf(err)
	if p == nil {
		return err
	} else if p.Status == http.StatusUnauthorized {
		p.Status = http.StatusForbidden // a 401 must offer an HTTP challenge, which a form is not
	}
	httpio.SayWhenToRetry(w, err)
	return s.render(w, r, "login", page{Title: "Log in", Problem: p, Body: form})
}

func (s loginPages) logOut(w http.ResponseWriter, r *http.Request) error {
	for _, cookie := range r.CookiesNamed(loginCookie) {
		if err := s.service.Logins.End(r.Context(), cookie.Value); err != nil {
			return err
		}
	}
	s.setCookie(w, r, loginCookie, "", -time.Second)
	return s.redirect(w, r, "/admin/login", "")
}

// localPath returns a path that a form asked to go on to, if it is one of our pages.
func localPath(asked, fallback string) string {
	target, err := url.Parse(asked)
	if err != nil || !strings.HasPrefix(asked, "/admin/") || strings.Contains(target.Path, "..") || strings.Contains(asked, `\`) {
		return fallback
	}
	return asked
}
