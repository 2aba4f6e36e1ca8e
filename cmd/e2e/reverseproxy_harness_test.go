package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"feedweir/cmd/internal/loopback"
)

// A layout is one way to put a reverse proxy before feedweir.
type layout struct {
	file   string // in docs/deploy
	prefix string
	unix   bool
	// edits are old and new texts in turn, to make the file like one that people write themselves.
	edits []string
}

// A site is a node behind a real nginx or Caddy, which ends TLS.
type site struct {
	layout
	t    *testing.T
	node *node
	url  string // the public URL
	// dir holds the front's configuration and certificate, and its logs in log/.
	dir     string
	address string
	roots   *x509.CertPool
	output  *syncBuffer
	// from is the address that requests come from.
	from string
}

func startSite(t *testing.T, l layout, flags ...string) site {
	t.Helper()
	s := site{layout: l, t: t, dir: t.TempDir(), address: freeAddress(t), output: new(syncBuffer), from: "127.0.0.1"}
	s.url = "https://" + strings.Replace(s.address, "127.0.0.1", "localhost", 1) + l.prefix
	s.roots = writeCertificate(t, s.dir)
	must(t, os.Mkdir(filepath.Join(s.dir, "log"), 0o700))
	s.node = newNode(t, append([]string{"--public-url=" + s.url, "--admin-password=" + adminPassword}, flags...)...)
	s.node.env = []string{"SSL_CERT_FILE=" + s.certificate(), "FEEDWEIR_TRUSTED_PROXY=127.0.0.1"} // which a flag replaces
	if l.unix {
		s.node.address = "unix:" + loopback.SocketPath(t)
	}
	if strings.HasPrefix(l.file, "nginx") {
		runInBackground(t, s.nginx(), s.output)
	} else {
		runInBackground(t, s.caddy(), s.output)
	}
	s.node.start()
	s.awaitReady()
	return s
}

func (s site) awaitReady() {
	s.t.Helper()
	eventually(s.t, s.url+" is ready", func() bool {
		r, err := sendOver(s.transport(), http.MethodGet, s.url+"/readyz", "")
		return err == nil && r.status == http.StatusOK
	})
}

// configuration returns the documented file with its names, ports and paths replaced.
func (s site) configuration(replacements ...string) string {
	s.t.Helper()
	content, err := os.ReadFile(filepath.Join("..", "..", "docs", "deploy", s.file))
	must(s.t, err)
	text := strings.ReplaceAll(string(content), "feeds.example.com", "example.com")
	replacements = append(append(replacements, "/etc/ssl/example.com", s.dir), s.edits...)
	for i := 0; i < len(replacements); i += 2 {
		if !strings.Contains(text, replacements[i]) {
			s.t.Fatalf("%s no longer holds %q", s.file, replacements[i])
		}
		text = strings.ReplaceAll(text, replacements[i], replacements[i+1])
	}
	return text
}

func (s site) nginx() *exec.Cmd {
	program := needProgram(s.t, "nginx")
	// Around the file stands what matters of Debian's nginx.conf.
	text := `daemon off; master_process off; pid nginx.pid; events {}
		http {
			client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
			access_log log/access.log; gzip on;
	` + s.configuration(
		"listen 443", "listen "+s.address, "listen [::]:443", "listen unix:"+loopback.SocketPath(s.t),
		"server_name example.com", "server_name localhost",
		"127.0.0.1:8080", s.node.address, "/var/log/nginx", "log",
	) + "}"
	must(s.t, os.WriteFile(filepath.Join(s.dir, "nginx.conf"), []byte(text), 0o600))
	return exec.Command(program, "-p", s.dir, "-c", "nginx.conf", "-e", "log/error.log")
}

func (s site) caddy() *exec.Cmd {
	program := needProgram(s.t, "caddy")
	_, port, _ := net.SplitHostPort(s.address)
	text := s.configuration(
		// These keep Caddy on loopback, and away from ACME and the system's trust store.
		"\n{\n", "\n{\nadmin off\nauto_https off\nskip_install_trust\ndefault_bind 127.0.0.1\n", "# tls ", "tls ",
		"\nexample.com {", "\nlocalhost:"+port+" {",
		"127.0.0.1:8080", strings.Replace(s.node.address, "unix:", "unix/", 1), "/var/log/caddy", "log",
	)
	must(s.t, os.WriteFile(filepath.Join(s.dir, "Caddyfile"), []byte(text), 0o600))
	command := exec.Command(program, "run")
	command.Dir, command.Env = s.dir, []string{"HOME=" + s.dir}
	return command
}

// runInBackground runs a server until the test ends.
func runInBackground(t *testing.T, command *exec.Cmd, output *syncBuffer) {
	t.Helper()
	command.Stdout, command.Stderr = output, output
	must(t, command.Start())
	t.Cleanup(func() {
		_ = command.Process.Kill() // it may have exited already
		_ = command.Wait()
		if log := output.String(); t.Failed() {
			t.Logf("output of %s:\n%s", command.Path, log[max(0, len(log)-4000):])
		}
	})
}

// writeCertificate makes a certificate for localhost, and returns a pool that trusts it.
func writeCertificate(t *testing.T, dir string) *x509.CertPool {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{DNSNames: []string{"localhost"}, NotAfter: time.Now().Add(24 * time.Hour), NotBefore: time.Now().Add(-time.Hour)}
	template.Subject.CommonName = "localhost"
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})
	must(t, os.WriteFile(filepath.Join(dir, "fullchain.pem"), certificate, 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "privkey.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(certificate)
	return pool
}

// in returns the site for use in a subtest.
func (s site) in(t *testing.T) site {
	s.t = t
	return s
}

// comeFrom chooses the address of later requests. Not every system has more than one on loopback.
func (s *site) comeFrom(address string) {
	s.t.Helper()
	listener, err := net.Listen("tcp", address+":0")
	if err != nil {
		s.t.Skipf("this system does not have the address %s: %v", address, err)
	}
	listener.Close()
	s.from = address
}

func (s site) certificate() string { return filepath.Join(s.dir, "fullchain.pem") }

func (s site) transport() *http.Transport {
	dialer := &net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(s.from)}}
	return &http.Transport{
		DialContext: dialer.DialContext, TLSClientConfig: &tls.Config{RootCAs: s.roots},
		DisableKeepAlives: true, DisableCompression: true, ForceAttemptHTTP2: true,
	}
}

// send makes a request through the front, for a path under the public URL.
func (s site) send(method, path, body string, header ...string) reply {
	s.t.Helper()
	r, err := sendOver(s.transport(), method, s.url+path, body, header...)
	must(s.t, err)
	return r
}

func (s site) get(path string, header ...string) reply {
	s.t.Helper()
	return s.send(http.MethodGet, path, "", header...)
}

// pathOf returns the rest of a link, which must lie under the public URL.
func (s site) pathOf(link string) string {
	s.t.Helper()
	path, ok := strings.CutPrefix(link, s.url+"/")
	if !ok {
		s.t.Fatalf("%q is not under %s", link, s.url)
	}
	return "/" + path
}

func (s site) newKey() string {
	s.t.Helper()
	r := s.send(http.MethodPost, "/api/v1/keys", `{"name": "reader"}`, "Authorization", "Bearer "+adminPassword, "Content-Type", "application/json")
	return decodeReply[struct{ Key string }](s.t, r.want(s.t, http.StatusCreated)).Key
}

// logs returns all that the front has logged.
func (s site) logs() string {
	s.t.Helper()
	files, err := os.ReadDir(filepath.Join(s.dir, "log"))
	must(s.t, err)
	var all strings.Builder
	for _, file := range files {
		content, err := os.ReadFile(filepath.Join(s.dir, "log", file.Name()))
		must(s.t, err)
		all.Write(content)
	}
	return all.String() + s.output.String()
}
