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

func (s *Server) needLogin(next handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		// A browser sends several if another feedweir is on the same host, under a shorter path.
		for _, cookie := range r.CookiesNamed(loginCookie) {
			if ok, err := s.store.LoggedIn(r.Context(), cookie.Value); err != nil {
				return err
			} else if ok {
				return next(w, r)
			}
		}
		login := "/admin/login"
		if r.Method == http.MethodGet && r.URL.RequestURI() != "/admin/" {
			login += "?next=" + url.QueryEscape(r.URL.RequestURI())
		}
		return s.redirect(w, r, login, "")
	}
}

func (s *Server) loginPage(w http.ResponseWriter, r *http.Request) error {
	return s.render(w, r, "login", page{Title: "Log in", Body: r.URL.Query().Get("next")})
}

func (s *Server) logIn(w http.ResponseWriter, r *http.Request) error {
	if err := readForm(w, r); err != nil {
		return err
	}
	next := r.PostForm.Get("next")
	hash, err := s.checkPassword(r, r.PostForm.Get("password"))
	if errors.Is(err, access.ErrWrong) {
		// A 401 must offer an HTTP challenge, which a form is not.
		return s.render(w, r, "login", page{Title: "Log in", Body: next, Problem: &problem{http.StatusForbidden, err.Error()}})
	} else if err != nil {
		return err
	}
	token, err := s.store.CreateLogin(r.Context(), hash, loginLength)
	if err != nil {
		return err
	}
	s.setCookie(w, r, loginCookie, token, loginLength)
	return s.redirect(w, r, localPath(next, "/admin/"), "")
}

func (s *Server) logOut(w http.ResponseWriter, r *http.Request) error {
	for _, cookie := range r.CookiesNamed(loginCookie) {
		if err := s.store.EndLogin(r.Context(), cookie.Value); err != nil {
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
