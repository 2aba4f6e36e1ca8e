package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"feedweir/store/feeds"
	"feedweir/web/service"
)

func TestRefusedCertificateCanBeTrustedWhereverItIsMet(t *testing.T) {
	publisher := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, rss("Notes", "a")) }))
	defer publisher.Close()
	fingerprint := feeds.Fingerprint(publisher.Certificate().Raw)
	r := newRig(t, rigOptions{}).polling()
	trust := func(page reply) reply {
		return r.formOf(page.says(service.Certificate{Fingerprint: fingerprint}.Printed()), "Trust this certificate").send()
	}
	stored := r.fetched(publisher.URL+"/stored", `"title":"Kept"`)
	r.outcome(stored, trust(r.page("/admin/feeds/"+stored))).says("The certificate is trusted", "Kept")
	r.follow(trust(r.formOf(r.page("/admin/add"), "Add").send("url", publisher.URL+"/added"))).says("Added.")
	moved := r.fetched(newSite(t, nil).url)
	r.outcome(moved, trust(r.formOf(r.page("/admin/feeds/"+moved+"/address"), "Change").send("url", publisher.URL+"/moved")))
	if feeds := r.api(http.MethodGet, "/feeds?state=polled", "").text(); strings.Count(feeds, `"trusted_certificate":"`+fingerprint) != 3 {
		t.Errorf("got %s", feeds)
	}
	r.formOf(r.page("/admin/feeds/"+stored), "Save").send("certificate", "abc").marks("certificate", "64 hex digits")
}

func TestTextThatDoesNotDecodeIsMendedByACharset(t *testing.T) {
	publisher := newSite(t, map[string]string{"/": "<?xml version='1.0' encoding='utf-8'?><rss><channel><title>\xcc\xe8\xf0</title><item><guid>a</guid></item></channel></rss>"})
	r := newRig(t, rigOptions{}).polling()
	id := r.fetched(publisher.url)
	form := r.formOf(r.page("/admin/feeds/"+id).says("set the character set"), "Save")
	form.send("charset", "klingon").marks("charset", "known character set")
	form.send("charset", "windows-1251").want(http.StatusSeeOther)
	r.awaitPoll(id)
	if page := r.page("/admin/feeds/" + id).says("Мир"); strings.Contains(page.text(), "set the character set") {
		t.Error("the message stays")
	}
}
