package proxy

import (
	"log/slog"
	"net/http"
	"testing"
	"time"

	"feedweir/store"
	"feedweir/store/accounts"
	"feedweir/store/db"
	"feedweir/store/postgres"
	"feedweir/store/postgres/postgrestest"
)

func TestAnAddressEndsOnEveryNode(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts PostgreSQL")
	}
	url := postgrestest.Start(t).NewStore(t)
	node := func() *rig {
		r := &rig{t: t, failer: t}
		s, err := postgres.Open(t.Context(), url, store.Options{})
		r.must(err)
		r.Proxy = New(s, Config{Access: AccessKey, CacheSize: 8 << 20, Front: directFront{}}, slog.New(slog.DiscardHandler))
		t.Cleanup(r.close)
		return r
	}
	first := node()
	second := node()
	id := first.enrol(feedAddress, atom(1, 1))
	key, byURL, address := first.newReader()
	want(t, "at the address", second.get("/f/"+address).Code, http.StatusOK)
	want(t, "by URL", second.get(byURL).Code, http.StatusOK)

	// Signals come in order, so the proxy has heard of the revocation once a later one has come.
	later, _, err := first.store.Accounts.CreateKey(t.Context(), "later")
	first.must(err)
	heard := make(chan struct{})
	defer second.store.Watch(func(signal db.Signal) {
		if signal == (db.Signal{Topic: accounts.TopicKeys, Key: later.ID}) {
			close(heard)
		}
	})()
	first.must(first.store.Access.Revoke(t.Context(), key))
	first.must(first.store.Access.Revoke(t.Context(), later.ID))
	select {
	case <-heard:
	case <-time.After(time.Minute):
		t.Fatal("the second node heard nothing")
	}
	want(t, "at the address, once revoked", second.get("/f/"+address).Code, http.StatusNotFound)
	want(t, "by URL, once revoked", second.get(byURL).Code, http.StatusUnauthorized)
	want(t, "the operator's", second.get("/f/"+id).Code, http.StatusOK)
}
