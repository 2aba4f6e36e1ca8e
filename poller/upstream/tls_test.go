package upstream

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"net"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"feedweir/store/feeds"
)

var testKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

// issue returns a certificate for 127.0.0.1, which is self-signed if it has no issuer.
func issue(t *testing.T, name string, issuer *x509.Certificate, adjust ...func(*x509.Certificate)) *x509.Certificate {
	t.Helper()
	key, err := testKey()
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{{127, 0, 0, 1}}, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	for _, change := range adjust {
		change(template)
	}
	if issuer == nil {
		issuer = template
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer, &key.PublicKey, key)
	certificate, parseErr := x509.ParseCertificate(der)
	if err := errors.Join(err, parseErr); err != nil {
		t.Fatal(err)
	}
	return certificate
}

func serveChain(t *testing.T, config *tls.Config, handler http.HandlerFunc, chain ...*x509.Certificate) string {
	key, _ := testKey()
	config.Certificates = []tls.Certificate{{PrivateKey: key}}
	for _, certificate := range chain {
		config.Certificates[0].Certificate = append(config.Certificates[0].Certificate, certificate.Raw)
	}
	server := unstarted(t, handler)
	server.TLS = config
	server.EnableHTTP2 = slices.Contains(config.NextProtos, "h2")
	server.StartTLS()
	return server.URL
}

func clientWithRoot(t *testing.T, root *x509.Certificate) *Client {
	client := newClient(t, Config{})
	client.transports.tls.RootCAs.AddCert(root)
	return client
}

func TestOldTLSIsTheLastChoice(t *testing.T) {
	const rsaKeys, forwardSecret = tls.TLS_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA
	root := issue(t, "root", nil)
	client := clientWithRoot(t, root)
	leaf := issue(t, "leaf", root)
	sendSuite := func(w http.ResponseWriter, r *http.Request) { send(w, tls.CipherSuiteName(r.TLS.CipherSuite)) }
	for want, suites := range map[uint16][]uint16{rsaKeys: {rsaKeys}, forwardSecret: {rsaKeys, forwardSecret}} {
		url := serveChain(t, &tls.Config{MaxVersion: tls.VersionTLS12, CipherSuites: suites}, sendSuite, leaf)
		wantBody(t, client.Fetch(t.Context(), Request{URL: url}), tls.CipherSuiteName(want))
	}

	noLargeKeys := &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		if slices.Contains(hello.SupportedCurves, tls.X25519MLKEM768) {
			return nil, hello.Conn.Close()
		}
		return nil, nil
	}}
	wantBody(t, client.Fetch(t.Context(), Request{URL: serveChain(t, noLargeKeys, sendFeed, leaf)}), feed)

	untrusted := serveChain(t, &tls.Config{MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{rsaKeys}}, sendFeed, issue(t, "leaf", nil))
	wantFailure(t, client.Fetch(t.Context(), Request{URL: untrusted}), feeds.CauseUnreachable, "self-signed")
	ancient := serveChain(t, &tls.Config{MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS11}, sendFeed, leaf)
	wantFailure(t, client.Fetch(t.Context(), Request{URL: ancient}), feeds.CauseUnreachable, "no TLS newer than 1.1")
}

func TestAServerWhoseHTTP2IsBrokenIsAskedOverHTTP1(t *testing.T) {
	root := issue(t, "root", nil)
	url := serveChain(t, &tls.Config{NextProtos: []string{"h2", "http/1.1"}}, func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor == 1 {
			sendFeed(w, r)
			return
		}
		if r.URL.Path == "/midway" {
			send(w, feed[:9])
		}
		panic(http.ErrAbortHandler)
	}, root)
	for _, path := range []string{"/", "/midway"} {
		wantBody(t, clientWithRoot(t, root).Fetch(t.Context(), Request{URL: url + path}), feed)
	}
}

func TestEachBadCertificateIsNamedAndCanBeTrustedForOneFeed(t *testing.T) {
	root := issue(t, "root", nil)
	private := issue(t, "private", nil)
	intermediate := issue(t, "intermediate", root)
	client := clientWithRoot(t, root)
	good := serveChain(t, &tls.Config{}, sendFeed, issue(t, "leaf", intermediate), intermediate)
	impostor := serveChain(t, &tls.Config{}, sendFeed, issue(t, "impostor", nil))
	elsewhere := func(c *x509.Certificate) {
		c.IPAddresses = nil
		c.DNSNames = []string{secret + ".test"}
	}
	misnamed := serveChain(t, &tls.Config{}, sendFeed, issue(t, "other", root, elsewhere))
	for words, chain := range map[string][]*x509.Certificate{
		"is self-signed":        {issue(t, "leaf", nil)},
		"lacks an intermediate": {issue(t, "leaf", intermediate)},
		"trusted authority":     {issue(t, "leaf", private), private},
		"another name":          {issue(t, "leaf", root, elsewhere)},
		"expired":               {issue(t, "leaf", root, func(c *x509.Certificate) { c.NotAfter = c.NotBefore })},
	} {
		t.Run(words, func(t *testing.T) {
			url := serveChain(t, &tls.Config{}, sendFeed, chain...)
			refused := client.Fetch(t.Context(), Request{URL: url})
			wantFailure(t, refused, feeds.CauseUnreachable, words)
			options := feeds.Request{Certificate: refused.Failure.Certificate.Fingerprint}
			for _, workarounds := range []feeds.Workarounds{0, feeds.Tolerant} {
				fetch := func(url string) Reply {
					return client.Fetch(t.Context(), Request{URL: url, Options: options, Workarounds: workarounds})
				}
				wantBody(t, fetch(url), feed)
				wantBody(t, fetch(good), feed) // as after the publisher has mended it
				wantFailure(t, fetch(impostor), feeds.CauseUnreachable, "no longer the one")
				wantFailure(t, fetch(misnamed), feeds.CauseUnreachable, "another name")
			}
			// Another feed gets neither the trust nor the connection that it opened.
			wantFailure(t, client.Fetch(t.Context(), Request{URL: url}), feeds.CauseUnreachable, words)
		})
	}
}
