package sidebyside

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"
)

// A step is one thing that happens in a story. Feedweir hears of it before the next.
type step struct {
	name   string
	change func(*site)
	// then is what happens to feedweir besides its usual poll or push.
	then func(*feed, *site)
}

// read has every reader refresh, on both sides, and compares what they hold.
var read = step{name: "read"}

func publish(posts int) step {
	return step{name: fmt.Sprintf("publish(%d)", posts), change: func(s *site) { s.publish(posts) }}
}

func edit(place int) step    { return revise("edit", place, func(p *post) { p.Text++ }) }
func retitle(place int) step { return revise("retitle", place, func(p *post) { p.Title++ }) }
func redate(place int) step {
	return revise("redate", place, func(p *post) { p.Published = p.Updated })
}
func remove(place int) step { return revise("remove", place, func(p *post) { p.Removed = true }) }

// retract removes a post in a way that leaves no doubt, so whoever missed it must not get it.
func retract(place int) step {
	return revise("retract", place, func(p *post) {
		p.Removed = true
		p.retracted = true
	})
}

// revise changes the post at a place in the feed, where 0 is the first.
func revise(verb string, place int, change func(*post)) step {
	return step{name: fmt.Sprintf("%s(%d)", verb, place), change: func(s *site) { change(s.touch(s.Listed[place%len(s.Listed)])) }}
}

// backdate publishes a post under the date of one that the feed lists, as a slow draft is.
func backdate(place int) step {
	return step{name: fmt.Sprintf("backdate(%d)", place), change: func(s *site) {
		date := s.Listed[place%len(s.Listed)].Published.Add(time.Second)
		s.publish(1)
		p := s.posts[len(s.posts)-1]
		p.created = date
		p.Published = date
	}}
}

// restore brings back the newest post that was removed, if there is one.
var restore = step{name: "restore", change: func(s *site) {
	for _, p := range slices.Backward(s.posts) {
		if p.Removed {
			s.touch(p).Removed = false
			p.retracted = false
			return
		}
	}
}}

// resize is nothing that a hub tells of, so a pushed feed learns of it at its safety poll.
func resize(posts int) step {
	return step{name: fmt.Sprintf("resize(%d)", posts), change: func(s *site) { s.window = posts }, then: func(f *feed, _ *site) { f.poll() }}
}

// newSoftware gives every post a new id.
var newSoftware = step{name: "newSoftware", change: func(s *site) { s.software++ }}

// editUnlisted edits a post that had left the feed before anyone subscribed.
var editUnlisted = step{name: "editUnlisted", change: func(s *site) {
	s.touch(s.posts[0]).Text++
	s.hub.queue(s.posts[0])
}}

// move takes the site to a new host, to which the old one redirects for good.
var move = step{name: "move", then: daysPass, change: func(s *site) {
	s.moveOn(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, s.Home+r.URL.Path, http.StatusMovedPermanently)
	})
}}

// announceMove leaves the old feed as it is, but for a tag that names the new one.
var announceMove = step{name: "announceMove", then: daysPass, change: func(s *site) {
	last := s.document()
	s.moveOn(func(w http.ResponseWriter, r *http.Request) {
		serve(w, r, strings.Replace(last, "<item>", "<itunes:new-feed-url>"+s.feedURL()+"</itunes:new-feed-url><item>", 1))
	})
}}

// relocate takes the site to a new host and new software, which gives each post a
// new id. The old host says nothing of it, so the operator edits the feed's address.
var relocate = step{
	name: "relocate",
	change: func(s *site) {
		s.software++
		s.moveOn(http.NotFound)
	},
	then: func(f *feed, s *site) {
		f.poll()
		f.call(f.t, http.MethodPatch, "/feeds/"+f.id, fmt.Sprintf(`{"url": %q}`, s.feedURL()))
		f.poll()
		f.awaitSubscription(s)
	},
}

// relocateAndReword is relocate, to software that spells the old posts anew.
var relocateAndReword = step{name: "relocateAndReword", then: relocate.then, change: func(s *site) {
	s.Reworded = true
	relocate.change(s)
}}

var closeOldHosts = step{name: "closeOldHosts", change: func(s *site) {
	for _, old := range s.hosts[:len(s.hosts)-1] {
		old.farewell = http.NotFound
	}
}}

// daysPass gives feedweir the polls that it wants before it believes in a move.
func daysPass(f *feed, s *site) {
	for range 3 {
		f.poll()
	}
	f.awaitSubscription(s)
}

// An outage is how a site answers while it is out of order.
type outage struct {
	name   string
	answer func(http.ResponseWriter, *site)
}

func status(name string, code int) outage {
	return outage{name, func(w http.ResponseWriter, _ *site) { w.WriteHeader(code) }}
}

var (
	serverError     = status("serverError", http.StatusInternalServerError)
	maintenancePage = outage{"maintenancePage", func(w http.ResponseWriter, _ *site) {
		_, _ = io.WriteString(w, "<!DOCTYPE html><title>Back soon</title><p>We are down for maintenance.")
	}}
	emptyFeed = outage{"emptyFeed", func(w http.ResponseWriter, s *site) { _, _ = io.WriteString(w, s.write(s.item)) }}
	outages   = []outage{
		serverError, maintenancePage, emptyFeed, status("notFound", http.StatusNotFound), status("emptyReply", http.StatusOK),
		{"hangUp", func(http.ResponseWriter, *site) { panic(http.ErrAbortHandler) }},
	}
)

func fail(how outage) step {
	return step{name: "fail(" + how.name + ")", change: func(s *site) {
		s.outage = how.answer
		if how.name == emptyFeed.name {
			s.lastSeen = nil // it can be read, and lists nothing
		}
	}}
}

// lag leaves the feed as it is, as a cache would, while the hub goes on pushing.
var lag = step{name: "lag", change: func(s *site) { s.cached = s.document() }}

// mend ends an outage or a lag.
var mend = step{name: "mend", change: func(s *site) {
	s.outage = nil
	s.cached = ""
}}

func describe(steps []step) string {
	var names []string
	for _, s := range steps {
		names = append(names, s.name)
	}
	return strings.Join(names, ", ")
}
