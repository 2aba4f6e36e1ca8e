package loopback

import (
	"errors"
	"net"
	"syscall"
	"testing"
)

func TestAReservedPortGoesOnlyToWhoeverNamesIt(t *testing.T) {
	// Among so many of some 14,000 ports, a choice that ignored the reserved ones would hit dozens.
	reserved := map[string]bool{}
	for range 500 {
		port, err := Reserve()
		if err != nil || reserved[port.Address] {
			t.Fatalf("got %q again, or the error %v", port.Address, err)
		}
		defer port.Release()
		reserved[port.Address] = true
	}
	for address := range reserved {
		if _, err := net.Dial("tcp", address); !errors.Is(err, syscall.ECONNREFUSED) {
			t.Fatalf("connecting before any server listens gave %v", err)
		}
		listenBriefly(t, address)
		if other := listenBriefly(t, "127.0.0.1:0"); reserved[other] {
			t.Fatalf("%s was given away", other)
		}
	}
}

func listenBriefly(t *testing.T, address string) string {
	t.Helper()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}
