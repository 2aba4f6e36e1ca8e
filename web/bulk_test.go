package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"feedweir/web/service"
)

// changeAll sends a bulk change, and waits for its end.
func (r *rig) changeAll(query, patch string) service.BulkChange {
	r.t.Helper()
	job := decode[service.BulkChange](r.api(http.MethodPatch, "/feeds?"+query, patch).want(http.StatusAccepted))
	r.eventually("the change ends", func() bool {
		job = decode[service.BulkChange](r.api(http.MethodGet, "/bulk/"+job.ID, ""))
		return !job.Finished.IsZero()
	})
	return job
}

func TestBulkChangeReachesEveryPageOfASearchAndCountsTruly(t *testing.T) {
	r := newRig(t, rigOptions{})
	var list strings.Builder
	for i := range 120 {
		fmt.Fprintf(&list, "https://videos.example/%d\n", i)
	}
	r.importList(list.String())
	r.add("https://videos.example/done", `"min_interval":"2h"`, `"folders":[["Watch","Later"]]`)
	conflicting, other := r.add("https://videos.example/quick", `"max_interval":"1h"`), r.add("https://other.example/")

	job := r.changeAll("q=videos", `{"min_interval":"2 hours","add_folder":["Watch","Later"]}`)
	if job.Changed != 120 || job.Unchanged != 1 || job.Skipped != 1 || job.Skips[0].FeedID != conflicting || r.feed(other).Settings.MinInterval != 0 {
		t.Errorf("got %+v", job)
	}
	r.page("/admin/bulk/"+job.ID).says("Changed 120 feeds", "longer than the maximum")
	r.api(http.MethodGet, "/feeds?folder=Watch", "").says(`"total":121`)
	if job = r.changeAll("all", `{"remove_folder":["Watch"]}`); job.Changed != 121 {
		t.Errorf("got %+v", job)
	}
	for query, why := range map[string]string{"": "write ?all", "q=+": "write ?all", "foldr=Watch": "chooses no feeds"} {
		r.api(http.MethodPatch, "/feeds?"+query, `{"paused":true}`).want(http.StatusBadRequest).says(why)
	}
}

func TestBulkFormShowsProgressAndIsFinishedByTheNextProcess(t *testing.T) {
	r := newRig(t, rigOptions{})
	id := r.add("https://a.example/", `"user_agent":"Old"`, `"urgent":true`)
	r.add("https://b.example/")
	form := r.formOf(r.submit("/admin/feeds", "action", "change", "id", id).says("Change 1 feed"), "Apply")
	form.send().want(http.StatusBadRequest).says("No change is given")
	refused := form.send("user_agent", "default", "max_interval", "soon").marks("max_interval", "length of time")
	r.stopImports()
	progress := r.formOf(refused, "Apply").send("max_interval", "3 h")
	r.follow(progress).says("0 of 1 are done")
	r.inBackground(r.Run)
	r.eventually("the page says so", func() bool { return strings.Contains(r.follow(progress).text(), "Changed 1 feed") })
	r.api(http.MethodGet, "/feeds/"+id, "").says(`"urgent":true,"min_interval":"","max_interval":"3h"`, `"user_agent":""`)
}
