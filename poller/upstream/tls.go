package upstream

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"

	"feedweir/store/feeds"
)

// trusting returns a configuration that takes the certificate with a fingerprint
// as it is, and checks any other in the usual way, for a host.
func trusting(base *tls.Config, fingerprint, host string) *tls.Config {
	config := base.Clone()
	if fingerprint == "" {
		return config
	}
	config.InsecureSkipVerify = true // VerifyConnection does it
	config.VerifyConnection = func(state tls.ConnectionState) error {
		chain := state.PeerCertificates
		if feeds.Fingerprint(chain[0].Raw) == fingerprint {
			return nil
		}
		options := x509.VerifyOptions{DNSName: host, Roots: base.RootCAs, Intermediates: x509.NewCertPool()}
		for _, intermediate := range chain[1:] {
			options.Intermediates.AddCert(intermediate)
		}
		if _, err := chain[0].Verify(options); err != nil {
			return errors.Join(errNotTheTrusted, &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err})
		}
		return nil
	}
	return config
}

var errNotTheTrusted = errors.New("not the trusted certificate")

// tlsFailure explains an error of TLS, and is nil for any other.
func tlsFailure(err error) *feeds.Failure {
	if refused, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		problem := certificateProblem(refused)
		if errors.Is(err, errNotTheTrusted) {
			problem = "is no longer the one that the operator trusted, and " + problem
		}
		failure := fail(feeds.CauseUnreachable, "the host's TLS certificate %s; the operator can trust it for this feed", problem)
		leaf := refused.UnverifiedCertificates[0]
		failure.Certificate = feeds.Certificate{
			Fingerprint: feeds.Fingerprint(leaf.Raw), Expires: leaf.NotAfter.UTC(),
			Subject: shortName(cmp.Or(strings.Join(leaf.DNSNames, ", "), leaf.Subject.String())), Issuer: shortName(leaf.Issuer.String()),
		}
		return failure
	}
	// crypto/tls has no types for these. Its texts only choose our wording, and never what is done.
	var problem string
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	switch text := err.Error(); {
	case notTLS:
		problem = "the host does not speak TLS on that port"
	case !strings.Contains(text, "tls: "):
		return nil
	case strings.Contains(text, "protocol version"):
		problem = "the host speaks no TLS newer than 1.1, which is not safe"
	case strings.Contains(text, "certificate required"), strings.Contains(text, "bad certificate"):
		problem = "the host wants a client certificate, which feedweir cannot give"
	case strings.Contains(text, "failed to parse certificate"):
		problem = "the host's TLS certificate is malformed"
	case strings.Contains(text, "unrecognized name"):
		problem = "the host has no TLS certificate for that name"
	case strings.Contains(text, "handshake failure"):
		problem = "the TLS handshake failed: the host takes none of feedweir's cipher suites, or wants a client certificate"
	default:
		problem = "the TLS handshake with the host failed"
	}
	return fail(feeds.CauseUnreachable, "%s", problem)
}

func certificateProblem(refused *tls.CertificateVerificationError) string {
	chain := refused.UnverifiedCertificates
	selfSigned := func(c *x509.Certificate) bool { return bytes.Equal(c.RawIssuer, c.RawSubject) }
	_, misnamed := errors.AsType[x509.HostnameError](refused.Err)
	_, unknown := errors.AsType[x509.UnknownAuthorityError](refused.Err)
	invalid, isInvalid := errors.AsType[x509.CertificateInvalidError](refused.Err)
	switch {
	case isInvalid && invalid.Reason == x509.Expired:
		return "has expired or is not yet valid"
	case selfSigned(chain[0]) && unknown:
		return "is self-signed"
	case selfSigned(chain[0]) && misnamed && len(chain[0].DNSNames)+len(chain[0].IPAddresses) == 0:
		return "is self-signed, and names no host"
	case misnamed:
		return "is for another name"
	case unknown && len(chain) == 1:
		return "came without its issuer's: the chain lacks an intermediate certificate, or the authority is a private one"
	case unknown:
		return "is not signed by a trusted authority"
	default:
		return "is not valid"
	}
}

// shortName bounds a name that the host chose.
func shortName(name string) string { return fmt.Sprintf("%.200s", strings.ToValidUTF8(name, "?")) }
