package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"feedweir/cmd/internal/loopback"
	"feedweir/store/postgres/postgrestest"
)

const adminPassword = "correct horse battery staple"

// api calls a path under /api/v1 with the admin password.
func (n *node) api(method, path, body string) reply {
	n.t.Helper()
	return send(n.t, method, n.url+"/api/v1"+path, body, "Authorization", "Bearer "+adminPassword)
}

func decodeReply[T any](t *testing.T, r reply) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(r.body), &value); err != nil {
		t.Fatalf("%v in %.300s", err, r.body)
	}
	return value
}

func TestAdminPasswordIsPrintedOnceAndCanBeReset(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	n.restart()
	printed := printedPassword.FindAllStringSubmatch(n.log.String(), -1)
	if len(printed) != 1 {
		t.Fatalf("two starts printed %d passwords", len(printed))
	}
	made := "Bearer " + printed[0][1]
	n.get("/metrics", "Authorization", made).want(t, http.StatusOK)
	login := send(t, http.MethodPost, n.url+"/admin/login", "password="+printed[0][1], "Content-Type", "application/x-www-form-urlencoded")
	cookie, _, _ := strings.Cut(login.header.Get("Set-Cookie"), ";")
	n.restart()
	n.get("/admin/", "Cookie", cookie).want(t, http.StatusOK)

	flags := n.flags
	n.flags = append(n.flags, "--admin-password", adminPassword)
	n.restart()
	n.flags = flags
	n.restart()
	n.get("/metrics", "Authorization", made).want(t, http.StatusUnauthorized)
	n.get("/admin/", "Cookie", cookie).want(t, http.StatusSeeOther)
	n.api(http.MethodGet, "/keys", "").want(t, http.StatusOK)
}

func TestAcknowledgedImportAndFiguresSurviveAKill(t *testing.T) {
	t.Parallel()
	publisher := newOrigin(t)
	n := startNode(t, "--admin-password", adminPassword, "--host-gap=1h")
	n.read(publisher.publish("/read.xml", atomFeed("", 1)))
	n.awaitOverview(`"reader_requests":1,`)

	importThrough(n, 15_000, func() *node {
		n.restart()
		return n
	})
	n.awaitOverview(`"reader_requests":1,`)
}

func (n *node) awaitOverview(text string) {
	n.t.Helper()
	eventually(n.t, "the overview has "+text, func() bool { return strings.Contains(n.api(http.MethodGet, "/overview", "").body, text) })
}

func TestImportAndExportCommands(t *testing.T) {
	t.Parallel()
	feed := newOrigin(t).publish("/notes.xml", atomFeed("", 1))
	file := filepath.Join(t.TempDir(), "feeds.opml")
	if err := os.WriteFile(file, []byte(`<outline text="Work"><outline text="Notes" xmlUrl="`+feed+`?key=abc"/>
		<outline text="Old" xmlUrl="gopher://old.example/"/></outline>`), 0o600); err != nil {
		t.Fatal(err)
	}
	socket := "--listen=unix:" + loopback.SocketPath(t)
	startNode(t, "--admin-password", adminPassword, socket)
	second := startNode(t, "--admin-password", adminPassword, "--public-url=https://feeds.example/weir")
	password := "--admin-password=" + adminPassword

	want := "skipped line 2: \"Old\": not a usable feed URL: its scheme is neither http nor https\n1 added, 0 already known, 1 skipped\n"
	if got := string(mustRunTool(t, nil, "import", file, socket, password)); got != want {
		t.Errorf("import printed %q", got)
	}
	original, notices, err := runTool(nil, "export", "--original", socket, password)
	if err != nil || !strings.Contains(notices, "may hold a token") || !strings.Contains(string(original), feed+"?key=abc") {
		t.Errorf("export said %q, %v, and gave %s", notices, err, original)
	}
	mustRunTool(t, original, "import", "-", "--url", second.url+"/weir", password)
	moved := string(mustRunTool(t, nil, "export", "--listen", second.address, password))
	if !regexp.MustCompile(`(?s)text="Work".*text="Notes".*xmlUrl="https://feeds.example/weir/f/`).MatchString(moved) {
		t.Errorf("the second daemon exported %s", moved)
	}

	expectToolRefuses(t, "FEEDWEIR_ADMIN_PASSWORD", nil, "export", socket)
	expectToolRefuses(t, "the password is wrong", nil, "export", socket, "--admin-password=no")
	expectToolRefuses(t, "no feedweir answers", nil, "export", "--listen", freeAddress(t), password)
	expectToolRefuses(t, "not an answer of feedweir's API", nil, "export", "--url", feed, password)
	expectToolRefuses(t, "no such file", nil, "import", file+".missing", socket, password)
	expectToolRefuses(t, "the file is empty", nil, "import", "-", socket, password)
}

func TestKeysAndTokensStayOutOfLogsAndMetrics(t *testing.T) {
	t.Parallel()
	const token = "t0ken-in-the-query"
	publisher := newOrigin(t)
	n := startNode(t, "--admin-password", adminPassword, "--access=key")
	key := decodeReply[struct{ Key string }](t, n.api(http.MethodPost, "/keys", `{"name":"phone"}`)).Key
	n.get("/k/"+key+"/feed/"+publisher.publish("/good", atomFeed("", 1))+"?auth="+token).want(t, http.StatusOK)
	n.get("/k/"+key+"/feed/"+publisher.url+"/missing?auth="+token).want(t, http.StatusNotFound)
	n.get("/k/"+key+"/feed/http://"+freeAddress(t)+"/?auth="+token).want(t, http.StatusBadGateway)
	n.get("/k/"+key+"x/feed/"+publisher.url+"/good?auth="+token).want(t, http.StatusUnauthorized)
	n.get("/metrics", "Authorization", "Bearer "+key).want(t, http.StatusForbidden)

	shown := n.get("/metrics", "Authorization", "Bearer "+adminPassword).want(t, http.StatusOK).body
	if listed := n.api(http.MethodGet, "/feeds?state=stray", "").body; !strings.Contains(listed, "/missing?auth="+token) {
		t.Errorf("the operator is not given the failed feed's true address: %s", listed)
	}
	n.stop()
	if all := shown + n.log.String(); strings.Contains(all, key) || strings.Contains(all, token) || strings.Contains(all, adminPassword) {
		t.Errorf("the metrics or the log hold a secret:\n%s", all)
	}
}

func TestAnotherNodeFinishesAnImport(t *testing.T) {
	t.Parallel()
	flags := []string{"--database", postgrestest.Start(t).NewStore(t), "--admin-password", adminPassword, "--host-gap=1h"}
	first, second := startNode(t, flags...), startNode(t, flags...)
	importThrough(first, 1000, func() *node {
		first.kill()
		return second
	})
}

// importThrough has a node acknowledge a list, and wants it finished by the one that is left after a mishap.
func importThrough(n *node, feeds int, mishap func() *node) {
	t, publisher := n.t, newOrigin(n.t)
	t.Helper()
	var list strings.Builder
	for i := range feeds {
		fmt.Fprintf(&list, "%s/%d\n", publisher.url, i)
	}
	job := decodeReply[importProgress](t, n.api(http.MethodPost, "/opml", list.String()).want(t, http.StatusAccepted))
	n = mishap()
	eventually(t, "the import ends", func() bool {
		job = decodeReply[importProgress](t, n.api(http.MethodGet, "/imports/"+job.ID, ""))
		return !job.Finished.IsZero()
	})
	if job.Added != feeds || job.Known != 0 {
		t.Errorf("got %+v", job)
	}
}

type importProgress struct {
	ID                    string
	Finished              time.Time
	Added, Known, Skipped int
}
