package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func gzipped(text string) []byte {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	fmt.Fprint(w, text)
	w.Close()
	return b.Bytes()
}

func answerWith(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func TestTheLastGoodCopySurvivesEveryFault(t *testing.T) {
	slow(t)
	t.Parallel()
	n, good := startNode(t, quickPolls("--fetch-timeout=2s")...), atomFeed("", 3, 2, 1)
	for name, c := range map[string]struct {
		fault      http.HandlerFunc
		firstFetch int // the status that a reader gets if there is no good copy
	}{
		"500":             {answerWith(500, "<html><body>Internal error</body></html>"), 502},
		"503":             {answerWith(503, ""), 502},
		"404":             {answerWith(404, ""), 404},
		"an HTML page":    {answerWith(200, "<!DOCTYPE html><html><body>Back soon</body></html>"), 502},
		"a JSON error":    {answerWith(200, `{"error": "rate limited"}`), 502},
		"an empty body":   {answerWith(200, ""), 502},
		"a cut transfer":  {answerWith(200, good[:300], "Content-Length", strconv.Itoa(len(good))), 502},
		"a cut document":  {answerWith(200, good[:len(good)-60]), 200},
		"broken gzip":     {answerWith(200, string(gzipped(atomFeed("", 9))[:90])+"garbage", "Content-Encoding", "gzip"), 502},
		"a redirect loop": {answerWith(302, "", "Location", "/feed"), 502},
		"a stall":         {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, 504},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			publisher := newOrigin(t)
			url := publisher.publish("/feed", good)
			etag := n.read(url).header.Get("ETag")
			publisher.handle("/feed", c.fault)
			publisher.awaitPolls("/feed", 3)
			if after := n.get("/feed/"+url).want(t, http.StatusOK); after.body != good || after.header.Get("ETag") != etag {
				t.Errorf("the reader now gets %s with %s", after.body, after.header.Get("ETag"))
			}
			if first := n.get("/feed/"+url+"?new").want(t, c.firstFetch); first.status != 200 && strings.Count(first.body, "\n") != 1 {
				t.Errorf("the reason is not one line: %q", first.body)
			}
			publisher.publish("/feed", atomFeed("", 4, 3, 2))
			n.awaitText("/feed/"+url, entryID(4))
		})
	}
}

func TestDocumentsPastTheLimitsAreRefusedInBoundedMemory(t *testing.T) {
	t.Parallel()
	publisher, n := newOrigin(t), startNode(t)
	healthy := publisher.publish("/healthy", atomFeed("", 1))
	const open = `<rss version="2.0" xmlns:x="urn:x"><channel><title>T</title>`
	for path, c := range map[string]struct {
		answer http.HandlerFunc
		cause  string
	}{
		"/bomb":      {answerWith(200, strings.Repeat(string(gzipped(strings.Repeat(" ", 8<<20))), 256), "Content-Encoding", "gzip"), "--max-feed-size"},
		"/deep":      {answerWith(200, open+"<item>"+strings.Repeat("<x:a>", 5_000_000)), "256"},
		"/deep.json": {answerWith(200, `{"version": "https://jsonfeed.org/version/1", "items": [{"_x": `+strings.Repeat("[", 5_000_000)), "256"},
		"/many":      {answerWith(200, open+strings.Repeat("<item><title>t</title></item>", 1_000_000)+"</channel></rss>"), "100"},
	} {
		if refused := n.get("/feed/"+publisher.handle(path, c.answer)).want(t, http.StatusBadGateway); !strings.Contains(refused.body, c.cause) {
			t.Errorf("%s: the reason does not name the limit: %s", path, refused.body)
		}
		n.read(healthy)
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", n.process.Pid))
	if err != nil || underRaceDetector() {
		return // the peak is unknown, or is not the program's own
	}
	if peak, _ := strconv.Atoi(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(string(status))[1]); peak > 512<<10 {
		t.Errorf("the process peaked at %d MiB", peak>>10)
	}
}
