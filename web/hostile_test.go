package web

import (
	"encoding/xml"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"feedweir/store/duration"

	"golang.org/x/net/html"

	"feedweir/store/feeds"
	"feedweir/store/polling/hosts"
	"feedweir/web/service"
)

func TestMarkupStaysText(t *testing.T) {
	const markup = `"'--></textarea></title></option><b id=injected onclick=x()><script>x()</script>]]>&amp;`
	escaped := html.EscapeString(markup)
	publisher := newSite(t, map[string]string{
		"/feed": `<feed xmlns="http://www.w3.org/2005/Atom"><title>` + escaped + `</title><link href="javascript:x()"/>
			<entry><id>1</id><title>` + escaped + `</title><link href="JavaScript:x()"/></entry>
			<entry><id>2</id><title>Data</title><link href="data:text/html,x"/></entry></feed>`,
		"/": `<html><link rel=alternate type=application/rss+xml href="/a?` + escaped + `" title="` + escaped + `">
			<link rel=alternate type=application/rss+xml href=/b><link rel=alternate type=application/rss+xml href="javascript:x()">`,
	})
	r := newRig(t, rigOptions{}).polling()
	id := r.add(publisher.url + "/feed?q=" + markup)
	r.awaitPoll(id)
	r.importList(fmt.Sprintf(`<outline text="%[1]s"><outline text="%[1]s" xmlUrl="%s/feed" htmlUrl="javascript:x()"/>
		<outline text="%[1]s" xmlUrl="javascript:x()"/></outline>`, escaped, publisher.url))
	r.change(id, func(feed *feeds.Feed) {
		feed.Poll.Failure = &feeds.Failure{Message: markup, Certificate: feeds.Certificate{Fingerprint: markup, Subject: markup, Issuer: markup}}
		feed.Search.Found, feed.Edition.CharsetProblem = []string{markup, "javascript:x()"}, markup
		feed.Settings.Request.UserAgent = markup
	})
	r.must(r.store.Hosts.PauseHost(t.Context(), hosts.Pause{Host: "other.example", For: duration.Day, Reason: markup}, 0))

	shown := 0
	check := func(path string, page reply) {
		if path == "/admin/opml" {
			return
		}
		if strings.Contains(page.text(), markup) {
			shown++
		}
		if policy := page.Header().Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has the policy %q", path, policy)
		}
		for node := range page.dom().Descendants() {
			link := strings.ToLower(attributeOf(node, "href"))
			inline := node.Type == html.ElementNode && node.Data == "script" && node.FirstChild != nil
			if attributeOf(node, "id") == "injected" || inline || strings.HasPrefix(link, "javascript:") || strings.HasPrefix(link, "data:") {
				t.Errorf("%s has the element %s %v", path, node.Data, node.Attr)
			}
		}
	}
	check("new key", r.submit("/admin/keys", "scopes", "read", "name", markup).says(markup))
	check("choice", r.submit("/admin/add", "url", publisher.url).says(markup, "has 2 feeds"))
	check("refused form", r.submit("/admin/add", "url", markup, "headers", markup))
	check("question", r.submit("/admin/feeds", "action", "remove", "id", id, "back", markup, markup, markup).says(markup))
	r.everyPage(check)
	if shown < 9 {
		t.Errorf("the markup was shown as text on only %d pages", shown)
	}

	for _, query := range []string{"", "?original"} {
		export := r.api(http.MethodGet, "/opml"+query, "")
		if places := placesIn(t, export.text()); len(places) != 2 || !slices.ContainsFunc(places, func(p place) bool { return p.Title == markup && p.Folder == "/"+markup }) {
			t.Errorf("the export%s holds %q", query, places)
		}
		if strings.Contains(export.text(), "javascript:") {
			t.Errorf("the export%s has a script's address", query)
		}
	}
}

// A place is where a feed stands in a list, as a strict XML parser sees it.
type place struct{ Folder, Title, URL string }

func placesIn(t *testing.T, list string) (places []place) {
	t.Helper()
	type outline struct {
		Text     string    `xml:"text,attr"`
		Title    string    `xml:"title,attr"`
		URL      string    `xml:"xmlUrl,attr"`
		Outlines []outline `xml:"outline"`
	}
	var document struct {
		Body outline `xml:"body"`
	}
	if err := xml.Unmarshal([]byte(list), &document); err != nil {
		t.Fatal(err)
	}
	var walk func(folder string, parent outline)
	walk = func(folder string, parent outline) {
		for _, o := range parent.Outlines {
			if o.Text == "" {
				o.Text = o.Title
			}
			if o.URL != "" {
				places = append(places, place{folder, strings.TrimSpace(o.Text), o.URL})
			}
			walk(folder+"/"+strings.TrimSpace(o.Text), o)
		}
	}
	walk("", document.Body)
	return places
}

func TestSecretsAreShownNowhere(t *testing.T) {
	// The operator is shown true addresses, so a token in one is kept only from logs and metrics.
	const secret, token = "S3CRET", "T0KEN"
	publisher := newSite(t, map[string]string{})
	tokened := publisher.url + "/feed?token=" + token
	publisher.publish("/feed", `<rss><channel><title>Members</title><link>`+tokened+`</link>
		<item><guid>1</guid><link>https://example.com/1?token=`+token+`</link></item></channel></rss>`)
	r := newRig(t, rigOptions{}).polling()
	ids := []string{
		r.add(tokened),
		r.add(publisher.url + "/private/" + token + "0123456789abcdef/rss"),
		r.add(strings.Replace(publisher.url, "://", "://ann:"+secret+"-typed@", 1) + "/feed"),
		r.add(publisher.url+"/feed", `"username":"`+secret+`-as-name"`),
		r.add(publisher.url+"/feed", `"bearer":"`+secret+`-bearer"`, `"cookie":"id=`+secret+`"`, `"headers":[{"name":"X-Key","value":"`+secret+`"}]`),
		r.add(publisher.url+"/proxied", `"proxy":"`+strings.Replace(publisher.url, "://", "://bob:"+secret+"@", 1)+`"`),
	}
	for _, id := range ids {
		r.awaitPoll(id)
	}
	titled := strings.Replace(publisher.url, "://", "://ann:"+secret+"@", 1) + "/titled"
	r.importList(fmt.Sprintf(`<outline text="%[1]s" xmlUrl="%[1]s"/>`, titled))
	named := publisher.url + "/named?key=" + token
	job := r.importList(fmt.Sprintf(`<outline text="%[1]s" xmlUrl="%[1]s"/><outline text="%[1]s" xmlUrl="%[1]s"/><outline xmlUrl="ftp://a:%s@b/"/>`, named, secret))
	key := decode[service.NewKey](r.api(http.MethodPost, "/keys", `{"name":"phone"}`))
	r.send(http.MethodGet, "/metrics", "", "Authorization", "Bearer "+secret)

	check := func(where string, got reply) {
		for _, hidden := range []string{secret, key.Secret, password} {
			if i := strings.Index(got.Body.String(), hidden); i >= 0 {
				t.Errorf("%s shows a secret: %.120s", where, got.Body.String()[max(0, i-60):])
			}
		}
	}
	r.everyPage(check)
	paths := []string{"/overview", "/feeds", "/hosts", "/keys", "/opml", "/imports/" + job.ID}
	for _, id := range ids {
		paths = append(paths, "/feeds/"+id)
	}
	for _, path := range paths {
		check(path, r.api(http.MethodGet, path, "").want(http.StatusOK))
	}
	metrics := r.send(http.MethodGet, "/metrics", "", "Authorization", "Bearer "+password).want(http.StatusOK)
	check("/metrics", metrics)

	r.api(http.MethodDelete, "/feeds/"+ids[0], "")
	r.logged.Lock()
	defer r.logged.Unlock()
	for _, hidden := range append(ids, secret, token, key.Secret, password) {
		if strings.Contains(r.logged.String()+metrics.text(), hidden) {
			t.Errorf("the log or the metrics hold %s:\n%s", hidden, r.logged.String())
		}
	}
}
