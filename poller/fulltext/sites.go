package fulltext

import (
	"cmp"
	"sync"
	"time"

	"feedweir/store/feeds"
	"feedweir/store/polling/hosts"
)

// A share is how many jobs a site may have under way, and the least wait of one that finds no room.
// Without it, the feeds of one slow site would hold up all others.
type share struct {
	jobs  int
	retry time.Duration
}

// Entries that readers have already leave room for one that waits.
var (
	backlogShare = share{jobs: 1, retry: 15 * time.Second}
	waitingShare = share{jobs: 2, retry: time.Second}
)

// siteOf names the hosts that share a link's pace.
func siteOf(link string) string {
	host := feeds.HostOf(link)
	return cmp.Or(hosts.ProviderOf(host), host)
}

// siteJobs counts this process's jobs under way, by site.
type siteJobs struct {
	mu       sync.Mutex
	underWay map[string]int
}

func newSiteJobs() *siteJobs { return &siteJobs{underWay: map[string]int{}} }

// start counts a job, unless the site is at the limit.
func (s *siteJobs) start(site string, limit int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.underWay[site] >= limit {
		return false
	}
	s.underWay[site]++
	return true
}

func (s *siteJobs) end(site string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.underWay[site]--
	if s.underWay[site] == 0 {
		delete(s.underWay, site)
	}
}
