package fastpath

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestAReplyIsRepeatedOnlyToTheSameRequestWithinItsSecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener := pipeListener{conns: make(chan net.Conn)}
		handled := 0
		holds := true
		var clients []string
		serve(t, listener, func(w http.ResponseWriter, r *http.Request) {
			handled++
			body := fmt.Append(nil, handled)
			w.Header().Set("Content-Length", fmt.Sprint(len(body)))
			_, _ = w.Write(body)
			if r.URL.Path != "/fast/once" {
				w.(*reply).Repeat(body, func(client *http.Request) bool {
					clients = append(clients, client.Header.Get("X-Forwarded-For"))
					return holds
				})
			}
		})
		client, server := net.Pipe()
		defer client.Close()
		listener.conns <- server
		replies := bufio.NewReader(client)
		ask := func(what, request, want string) {
			t.Helper()
			fmt.Fprint(client, request)
			response, err := http.ReadResponse(replies, nil)
			if err != nil {
				t.Fatal(err)
			}
			defer response.Body.Close()
			body, _ := io.ReadAll(response.Body)
			synctest.Wait()
			if date := response.Header.Get("Date"); string(body) != want || date != time.Now().UTC().Format(http.TimeFormat) {
				t.Errorf("%s got reply %s of %s, want %s", what, body, date, want)
			}
		}
		ask("the first", get("/fast"), "1")
		ask("the same", get("/fast"), "1")
		ask("another header", get("/fast", "Authorization: a"), "2")
		ask("one through a proxy", get("/fast", "X-Forwarded-For: 192.0.2.1", "X-Real-IP: 192.0.2.1"), "3")
		ask("another through it", get("/fast", "X-Forwarded-For: 2001:db8::1", "X-Real-IP: 2001:db8::1"), "3")
		ask("one that names no address", get("/fast", "X-Forwarded-For: unknown", "X-Real-IP: 192.0.2.1"), "4")
		ask("what the handler does not offer", get("/fast/once"), "5")
		ask("that again", get("/fast/once"), "6")
		time.Sleep(time.Second)
		ask("one a second later", get("/fast"), "7")
		holds = false
		ask("one after a change", get("/fast"), "8")
		if got := strings.Join(clients, "|"); got != "|2001:db8::1|" {
			t.Errorf("the repeats went to %q", got)
		}
	})
}
