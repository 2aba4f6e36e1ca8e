package sidebyside

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// A story is what happens to some sites, and when their readers look.
type story struct {
	name       string
	publishers []publisher // each has a site, and each step happens to all of them
	steps      []step
	view       *view // what readers get from feedweir in place of the sites' own feeds
}

func tell(p publisher, plot string, steps ...step) story {
	return story{name: p.name + "/" + plot, publishers: []publisher{p}, steps: steps}
}

func tellView(name string, v view, sources []publisher, steps ...step) story {
	return story{name: "view/" + name, publishers: sources, steps: steps, view: &v}
}

// stories returns every story that has a name. Between two reads the reader is away.
func stories() (all []story) {
	viewPlot := []step{publish(1), read, edit(0), edit(1), read, publish(4), publish(4), retitle(1), publish(4), publish(4), read, remove(1), publish(2), read}
	for _, p := range publishers {
		all = append(all,
			tell(p, "posts", publish(1), read, publish(3), read, publish(1), read),
			tell(p, "edits", edit(0), read, retitle(2), read, redate(3), read, publish(1), edit(1), read),
			tell(p, "removals", remove(2), read, remove(0), read, publish(2), remove(1), read, publish(1), read),
			tell(p, "move", publish(1), move, read, publish(2), read, closeOldHosts, publish(1), edit(2), read),
			tell(p, "outage", publish(1), fail(serverError), read, publish(2), fail(maintenancePage), read, mend, read, publish(1), read),
			tell(p, "absence", publish(4), edit(1), publish(4), retitle(0), publish(4), read, publish(1), read),
			tellView(p.name, oneSeries, []publisher{p}, viewPlot...),
		)
	}
	for _, p := range oddPublishers {
		all = append(all, tell(p, "life", publish(1), read, edit(1), read, publish(4), publish(4), publish(4), read, remove(2), publish(1), read))
	}
	for _, p := range mislabellers {
		all = append(all, tell(p, "mislabelled", publish(1), read, edit(1), read, publish(4), publish(4), publish(4), read))
	}
	relocation := []step{publish(1), read, relocate, read, publish(2), read, edit(4), publish(1), read}
	return append(all,
		tellView("all merged", everything, publishers, viewPlot...),
		tellView("filtered and merged", oneSeries.upTo(20), []publisher{blog, podcast, atomBlog}, viewPlot...),
		tellView("mislabelled and filtered", oneSeries, mislabellers[5:6], viewPlot...),
		tellView("mislabelled and merged", everything, mislabellers[:5], viewPlot...),
		tell(rewording, "relocation", publish(1), read, relocateAndReword, read, publish(2), read, edit(4), publish(1), read),
		tell(blog, "relocation", relocation...),
		tell(podcast, "relocation", relocation...),
		tell(channel, "relocation", relocation...),
		tell(blog, "a post is taken back unseen", publish(3), retract(1), publish(4), publish(4), read),
		tell(podcast, "a move that only the feed announces", announceMove, publish(1), read, publish(2), read),
		tell(blog, "new software", publish(4), publish(4), newSoftware, publish(1), read, edit(1), publish(1), read),
		tell(blog, "an empty feed", publish(4), publish(4), fail(emptyFeed), read, publish(2), mend, read),
		tell(channel, "a video comes back", remove(1), read, restore, read),
		tell(channel, "an old video is edited", editUnlisted, read, publish(1), read),
		tell(channel, "the feed lags behind the push", lag, publish(1), read, mend, read),
	)
}

// randomStory makes a story from a seed, to find what no list names.
func randomStory(seed uint64) story {
	dice := rand.New(rand.NewPCG(seed, seed))
	cast := slices.Concat(publishers, publishers, oddPublishers)
	p := cast[dice.IntN(len(cast))]
	var steps []step
	change := func() step {
		place := dice.IntN(window)
		changes := []step{
			publish(1), publish(1), publish(2), publish(4), edit(place), retitle(place), redate(place), remove(place),
			backdate(place), restore, resize(3 + place),
		}
		return changes[dice.IntN(len(changes))]
	}
	for range 4 {
		for range 1 + dice.IntN(4) {
			steps = append(steps, change())
		}
		switch dice.IntN(8) {
		case 0:
			steps = append(steps, move)
		case 3:
			steps = append(steps, newSoftware)
		case 1, 2:
			steps = append(steps, fail(outages[dice.IntN(len(outages))]), change(), read, mend)
			continue
		}
		steps = append(steps, read)
	}
	return story{name: fmt.Sprintf("seed/%d_%s", seed, p.name), publishers: []publisher{p}, steps: append(steps, read)}
}
