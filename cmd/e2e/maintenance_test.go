package e2e

import (
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestADaemonThatIsAlwaysKilledEarlyStillPrunesItsHistory(t *testing.T) {
	slow(t)
	t.Parallel()
	publisher, n := newOrigin(t), startNode(t, quickPolls()...)
	url := publisher.publish("/feed", atomFeed("", 3, 2, 1))
	path := n.read(url).canonical()
	publisher.publish("/feed", atomFeed("", 5, 4, 3))
	page := regexp.MustCompile(`/f/\w+/archive/\d+`).FindString(n.awaitText(path, entryID(5)).header.Get("Link"))
	n.get(page).want(t, http.StatusOK)

	n.flags = append(n.flags, "--maintenance-every=3s", "--retention=0")
	for lives := 0; !strings.Contains(n.log.String(), "maintenance done"); lives++ {
		if lives == 300 {
			t.Fatal("no pass ended in 300 lives")
		}
		n.restart()
		<-time.After(500 * time.Millisecond) // the length of a life
		n.get(path).want(t, http.StatusOK)
	}
	n.get(page).want(t, http.StatusNotFound)
}
