package sidebyside

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestSideBySide(t *testing.T) {
	program := binary(t)
	stage := &stage{t: t, audience: newAudience(t, chosenReaders(t)), plain: startFeedweir(t, program), public: startFeedweir(t, program, withWebSub)}

	var first, last uint64
	if _, err := fmt.Sscanf(cmp.Or(os.Getenv("SIDEBYSIDE_SEEDS"), "1-20"), "%d-%d", &first, &last); err != nil {
		t.Fatalf("SIDEBYSIDE_SEEDS should be like 100-140: %v", err)
	}
	all := stories()
	for seed := first; seed <= last; seed++ {
		all = append(all, randomStory(seed))
	}

	// All stories run at once, so that a reader can refresh all their feeds in one run.
	for i, story := range all {
		go func() {
			defer stage.audience.leave()
			t.Run(story.name, func(t *testing.T) { stage.play(t, story, i) })
		}()
	}
	stage.audience.attend(len(all))
}

// chosenReaders returns the readers with some names, or all, unless the environment chooses others.
func chosenReaders(t *testing.T, names ...string) (chosen []reader) {
	if list := os.Getenv("SIDEBYSIDE_READERS"); list != "" {
		names = strings.Split(list, ",")
	}
	for _, r := range readers {
		if (names == nil && !r.onRequest) || slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, r.name) }) {
			chosen = append(chosen, r)
			for _, program := range r.programs {
				need(t, exec.LookPath, program)
			}
		}
	}
	if len(chosen) < len(names) {
		t.Fatalf("not all of %q are readers", names)
	}
	return chosen
}

// A stage is what all stories share.
type stage struct {
	t        *testing.T
	audience *audience
	// A public feedweir takes pushes, and names its own hub in what it serves.
	plain, public feedweir
}

const mostSitesInAStory = 10

func (st *stage) play(t *testing.T, story story, number int) {
	// A story's name decides all that is left to chance in it.
	seed, proxy := sha256.Sum256([]byte(story.name)), st.plain
	if seed[0]%3 == 0 || slices.ContainsFunc(story.publishers, func(p publisher) bool { return p.push != "" }) {
		proxy = st.public
	}
	var sites []*site
	var feeds []*feed
	var ids []string
	var addresses sides[[]string]
	for i, p := range story.publishers {
		s := newSite(st.t, p, number*mostSitesInAStory+i, seed)
		f := proxy.add(t, s)
		sites = append(sites, s)
		feeds = append(feeds, f)
		ids = append(ids, f.id)
		addresses.direct = append(addresses.direct, s.feedURL())
		addresses.through = append(addresses.through, f.address)
	}
	awaitViews := func() {}
	if story.view != nil {
		awaitViews = proxy.viewBarrier(t, newSite(st.t, blog, number*mostSitesInAStory+len(sites), seed))
		addresses.through = []string{proxy.addView(t, *story.view, ids...)}
	}

	var verdicts []*verdict
	for _, r := range st.audience.readers {
		verdicts = append(verdicts, newVerdict(r, sites, story.view))
	}
	// Newsboat keeps a feed's validators only from its second reload on.
	steps := append([]step{read, read}, story.steps...)
	for done, step := range steps {
		if step.change == nil {
			awaitViews()
			for i, shelves := range st.audience.read(t, addresses) {
				verdicts[i].judge(steps[:done+1], shelves)
			}
			continue
		}
		for i, s := range sites {
			s.change(step.change)
			if step.then != nil {
				step.then(feeds[i], s)
			}
			feeds[i].follow(s)
		}
	}
	for i, r := range st.audience.readers {
		t.Run(r.name, verdicts[i].report)
	}
}

// A verdict is the first time in a story that one reader was worse off, if ever.
type verdict struct {
	comparisons []*comparison
	after       []step
	faults      []string
}

func newVerdict(r reader, sites []*site, view *view) *verdict {
	v := new(verdict)
	for _, s := range sites {
		v.comparisons = append(v.comparisons, newComparison(r, s, view))
	}
	return v
}

func (v *verdict) judge(after []step, shelves sides[shelf]) {
	if len(v.faults) > 0 {
		return
	}
	for _, c := range v.comparisons {
		v.after = after
		v.faults = append(v.faults, c.faults(shelves.direct, shelves.through)...)
	}
}

func (v *verdict) report(t *testing.T) {
	const shown = 3
	if n := len(v.faults); n > 0 {
		t.Errorf("after %s, %d faults through feedweir (a site begins with posts 0 to %d):\n%s",
			describe(v.after), n, backlog-1, strings.Join(v.faults[:min(n, shown)], "\n"))
	}
}
