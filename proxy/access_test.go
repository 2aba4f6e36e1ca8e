package proxy

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"feedweir/store/feeds"
	"feedweir/store/history"
)

func basic(password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte("anyone:"+password))
}

func TestKeysOpenBothFormsUntilTheyAreRevoked(t *testing.T) {
	r := newRig(t, Config{Access: AccessKey})
	id := r.enrol(feedAddress, atom(1, 1))
	key, secret, err := r.store.Accounts.CreateKey(t.Context(), "phone")
	r.must(err)

	refused := r.get("/feed/" + feedAddress)
	want(t, "no key", refused.Code, http.StatusUnauthorized)
	wantText(t, "the challenge", refused.Header().Get("WWW-Authenticate"), "Basic")
	want(t, "a wrong key", r.get("/k/wrong/feed/"+feedAddress).Code, http.StatusUnauthorized)
	want(t, "the canonical address", r.get("/f/"+id).Code, http.StatusOK)

	ways := func(status int) {
		t.Helper()
		want(t, "in the path", r.get("/k/"+secret+"/feed/"+feedAddress).Code, status)
		want(t, "with ?url", r.get("/k/"+secret+"/feed?url="+feedAddress).Code, status)
		want(t, "as a password", r.get("/feed/"+feedAddress, "Authorization", basic(secret)).Code, status)
	}
	ways(http.StatusOK)
	r.Flush(t.Context())
	key, err = r.store.Accounts.Key(t.Context(), key.ID)
	r.must(err)
	want(t, "last used", key.LastUsed, r.store.Now())
	r.must(r.store.Accounts.RevokeKey(t.Context(), key.ID))
	ways(http.StatusUnauthorized)
}

func TestAKeyMayEnrolOnlySoManyFeeds(t *testing.T) {
	r := newRig(t, Config{Access: AccessKey, EnrolLimit: 2})
	_, secret, err := r.store.Accounts.CreateKey(t.Context(), "phone")
	r.must(err)
	for i, status := range []int{http.StatusOK, http.StatusOK, http.StatusTooManyRequests} {
		reply := r.firstFetch(fmt.Sprintf("/k/%s/feed/example.com/%d", secret, i), &history.Arrival{Content: history.Bytes(atom(1, 1))}, nil)
		want(t, fmt.Sprint("feed ", i), reply.Code, status)
	}
	want(t, "a known feed", r.get("/k/"+secret+"/feed/https://example.com/0").Code, http.StatusOK)
}

func TestTheOpenDefaultIsOnlyForThisMachine(t *testing.T) {
	r := newRig(t, Config{Access: AccessLocal})
	r.enrol(feedAddress, atom(1, 1))
	for _, host := range []string{"localhost", "127.0.0.1:8080", "[::1]:8080", "127.0.0.2"} {
		want(t, host, r.get("/feed/"+feedAddress, "Host", host).Code, http.StatusOK)
	}
	for _, header := range [][]string{{"Host", "feeds.example"}, {"Host", "localhost.example"}, {"X-Forwarded-For", "192.0.2.1"}, {"Forwarded", "for=x"}} {
		reply := r.get("/feed/"+feedAddress, header...)
		want(t, header[1], reply.Code, http.StatusForbidden)
		wantText(t, "the reason", reply.Body.String(), "--public-url")
	}
}

func TestAReaderWithOnlyTheURLNeverGetsAPrivateFeed(t *testing.T) {
	r := newRig(t, Config{Access: AccessOpen})
	id := r.enrol(feedAddress, atom(1, 1))
	r.get("/feed/" + feedAddress) // so the proxy remembers where this leads
	r.change(id, func(feed *feeds.Feed) { feed.Settings.Request = feeds.Request{Username: "ann", Password: "secret"} })
	r.poll(id, atom(2, 1))

	denied := &feeds.Failure{Cause: feeds.CauseStatus, Message: "the publisher answered 401"}
	for _, address := range []string{feedAddress, strings.Replace(feedAddress, "//", "//ann:guess@", 1)} {
		reply := r.firstFetch("/feed/"+address, nil, denied)
		want(t, address, reply.Code, http.StatusBadGateway)
		want(t, "its Link", reply.Header().Get("Link"), "")
	}
	for _, target := range []string{"/f/" + id, "/feed/" + strings.Replace(feedAddress, "//", "//ann:secret@", 1)} {
		reply := r.get(target)
		want(t, target, reply.Body.String(), atom(2, 1))
		wantText(t, "Cache-Control", reply.Header().Get("Cache-Control"), "private")
	}
}
