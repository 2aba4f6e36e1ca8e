package proxy

import (
	"net"
	"net/http"
	"net/netip"
	"strings"
)

// Access says who may use /feed without a key.
type Access int

const (
	// AccessKey lets nobody.
	AccessKey Access = iota
	// AccessOpen lets everybody.
	AccessOpen
	// AccessLocal lets those who reach us directly, by a loopback name. It keeps
	// a reverse proxy or a rebound DNS name from making an open proxy by accident.
	AccessLocal
)

var (
	errKeyNeeded = refusal{http.StatusUnauthorized, "a reader key is needed: use /k/<key>/feed/<feed URL>, or send it as the Basic password (see --access)"}
	errKeyWrong  = refusal{http.StatusUnauthorized, "this reader key is unknown or was revoked"}
	errNotLocal  = refusal{http.StatusForbidden, "this request came through a proxy or by another name: start feedweir with --public-url, or choose --access yourself"}
)

// authorise returns the request's key, or nil if it needs and has none.
func (p *Proxy) authorise(r *http.Request, secret string) (*readerKey, error) {
	if secret == "" {
		if p.config.Access == AccessOpen || (p.config.Access == AccessLocal && isLocal(r)) {
			return nil, nil
		}
		_, secret, _ = r.BasicAuth()
	}
	switch {
	case secret != "":
		return p.keys.reader(r.Context(), secret, p.resyncs.Load())
	case p.config.Access == AccessLocal:
		return nil, errNotLocal
	default:
		return nil, errKeyNeeded
	}
}

func isLocal(r *http.Request) bool {
	for _, name := range [...]string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-Ip", "Via"} {
		if len(r.Header[name]) > 0 {
			return false
		}
	}
	host, _, err := net.SplitHostPort(r.Host)
	if err != nil {
		host = strings.Trim(r.Host, "[]")
	}
	if host == "127.0.0.1" || strings.EqualFold(host, "localhost") || strings.HasSuffix(host, ".localhost") {
		return true
	}
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback()
}
