package main

import (
	"encoding/json"
	"testing"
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
