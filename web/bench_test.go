package web

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"feedweir/store/duration"

	"feedweir/store/document"
	"feedweir/store/feeds"
)

// fill stores feeds with all that a polled one has, one in twenty of them failing.
func (r *rig) fill(feedCount int) {
	var list strings.Builder
	for i := range feedCount {
		fmt.Fprintf(&list, `<outline xmlUrl="https://site%d.example/blog/%d/feed.xml" category="Folder %d"/>`, i/3, i, i%40)
	}
	r.importList(list.String())
	now, i := r.store.Now(), 0
	for feed, err := range r.store.Feeds.All(r.t.Context()) {
		r.must(err)
		i++
		r.change(feed.ID, func(f *feeds.Feed) {
			version := feeds.Version(now.Unix())
			f.Edition = feeds.Edition{
				Version: version, First: version, Revision: 9, Format: document.Atom, Size: 50_000, Entries: 20,
				Title: fmt.Sprint("The occasional writings of number ", i), SiteURL: "https://" + f.Host() + "/", Self: f.URL, LastNew: now,
				Original: feeds.OriginalInfo{ContentType: "application/atom+xml; charset=utf-8"},
			}
			f.Poll = feeds.PollState{
				Planned: now.Add(time.Hour), Safety: now.Add(duration.Day), Claims: 90, Started: now, Succeeded: now, Audited: now,
				Reason: "The feed posts about twice a day, and the time until this poll is quieter than usual for it.",
				ETag:   `W/"5f3c9a1be2d84706"`, LastModified: now.Format(http.TimeFormat),
			}
			f.Audience.LastDay = feeds.SketchOf(1 << 61)
			if i%20 == 0 {
				f.Poll.Failure, f.Poll.FailingSince = &feeds.Failure{Cause: feeds.CauseNotFound, Message: "the publisher answered 404"}, now
			}
		})
	}
}

// cpuTime, unlike the clock's, does not count what other programs take.
func (r *rig) cpuTime() time.Duration {
	var usage syscall.Rusage
	r.must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func BenchmarkPages(b *testing.B) {
	for _, feeds := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint("feeds=", feeds), func(b *testing.B) {
			r := newRig(b, rigOptions{})
			r.fill(feeds)
			for _, page := range []struct{ name, path string }{
				{"overview", "/admin/"}, {"list", "/admin/feeds"}, {"search", "/admin/feeds?q=number+7&sort=newest"}, {"metrics", "/metrics"},
			} {
				b.Run(page.name, func(b *testing.B) {
					b.ReportAllocs()
					before := r.cpuTime()
					for b.Loop() {
						r.send(http.MethodGet, page.path, "", "Cookie", r.login, "Authorization", "Bearer "+password).want(http.StatusOK)
					}
					b.ReportMetric(float64((r.cpuTime()-before).Milliseconds())/float64(b.N), "cpu-ms/op")
				})
			}
		})
	}
}
