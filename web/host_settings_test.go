package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"feedweir/store/duration"

	"feedweir/store/feeds"
	"feedweir/store/polling/hosts"
	"feedweir/web/internal/words"
)

func TestFeedsInheritTheirHostsSettings(t *testing.T) {
	publisher := newSite(t, map[string]string{"/": linking("/later"), "/own": rss("Own", "a"), "/later": rss("Later", "a")})
	r := newRig(t, rigOptions{}).polling()
	host := feeds.HostOf(publisher.url)
	r.page("/admin/hosts?q=" + host).says("Set up " + host)
	own := r.fetched(publisher.url+"/own", `"user_agent":"Mine"`)
	r.follow(r.formOf(r.page("/admin/hosts/"+host), "Save").send("user_agent", "Hosts", "min_interval", "2 hours")).says("Saved.")
	r.page("/admin/feeds/"+own).says("2 h from the host", "1 day by default", "Mine from the feed")
	r.follow(r.submit("/admin/add", "url", publisher.url)).says("Hosts from the host")
	for _, request := range append(publisher.requests("/"), publisher.requests("/later")...) {
		if got := request.Get("User-Agent"); got != "Hosts" {
			t.Errorf("a request went out as %q", got)
		}
	}
	r.api(http.MethodPatch, "/hosts/"+host, `{"min_interval":""}`).says(`"user_agent":"Hosts"`)
	r.api(http.MethodGet, "/feeds/"+own, "").says(`"min_interval":{"value":"1h","from":"default"}`)
}

func TestHostFormLosesNothing(t *testing.T) {
	r := newRig(t, rigOptions{})
	r.must(r.store.Hosts.PauseHost(t.Context(), hosts.Pause{Host: "a.example", For: time.Hour, Slow: true}, time.Second))
	stale := r.formOf(r.page("/admin/hosts/a.example"), "Save")
	r.api(http.MethodPatch, "/hosts/a.example", `{"proxy":"http://bob:S3CRET@proxy.example:3128","http1":true}`).want(http.StatusOK)
	for field, typed := range map[string]string{"gap": "2 h", "min_interval": "soon", "proxy": "gopher://x"} {
		if got := stale.send("user_agent", "Typed", field, typed).want(http.StatusBadRequest).marks(field, ""); !strings.Contains(got.Body.String(), `value="Typed"`) {
			t.Errorf("refusing %s lost the rest", field)
		}
	}
	saved := r.follow(stale.send("user_agent", "Typed")).says("Slowed to a gap")
	r.follow(r.formOf(saved, "Save").send("gap", "30 sec"))
	got, err := r.store.Feeds.HostSettings(t.Context(), "a.example")
	r.must(err)
	if got != (feeds.HostSettings{UserAgent: "Typed", HTTP1: true, Proxy: "http://bob:S3CRET@proxy.example:3128"}) {
		t.Errorf("got %+v", got)
	}
	if hosts := r.api(http.MethodGet, "/hosts", "").says(`"gap":"30s"`).text(); strings.Contains(hosts+saved.Body.String(), "S3CRET") {
		t.Error("the proxy's password is shown")
	}
}

func TestHostsPauseCanBeLifted(t *testing.T) {
	publisher := newSite(t, map[string]string{"/": rss("Notes", "a")})
	r := newRig(t, rigOptions{})
	host, id := feeds.HostOf(publisher.url), r.add(publisher.url)
	r.must(r.store.Hosts.PauseHost(t.Context(), hosts.Pause{Host: host, For: duration.Day, Reason: "it answered 429"}, 0))
	r.polling().follow(r.formOf(r.page("/admin/hosts/"+host), "Lift the pause").send()).says("Requests go on")
	r.awaitPoll(id)
	r.api(http.MethodPost, "/hosts/unknown.example/resume", "").want(http.StatusNotFound)
}

func TestHeaderThatIsNoSecretIsShownAndLeavesTheFeedPublic(t *testing.T) {
	r := newRig(t, rigOptions{})
	id := r.add("https://a.example/", `"headers":[{"name":"Accept-Language","value":"de"}]`)
	r.follow(r.formOf(r.page("/admin/feeds/"+id), "Save").send("title", "Saved again")).says("Accept-Language: de")
	r.api(http.MethodGet, "/feeds/"+id, "").says(`"private":false`)
}

func TestImportSaysWhenItsSlowestHostWillBeDone(t *testing.T) {
	r := newRig(t, rigOptions{})
	r.api(http.MethodPatch, "/hosts/slow.example", `{"gap":"1 h"}`).says(`"allowance_per_hour":1`)
	list := "https://quick.example/\n"
	for i := range 10 {
		list += fmt.Sprintf("https://slow.example/%d\n", i)
	}
	job := r.importList(list)
	if job.Backlog == nil || job.Backlog.Host != "slow.example" || time.Until(job.Backlog.Done) < 9*time.Hour {
		t.Fatalf("got %+v", job.Backlog)
	}
	done := words.Relative(job.Backlog.Done, time.Now())
	r.page("/admin/imports/" + job.ID).says("The last should be fetched " + done + ": slow.example has 10 first fetches waiting.")
	r.page("/admin/hosts").says("10 first fetches waiting, done "+done, "of 1 allowed")
}
