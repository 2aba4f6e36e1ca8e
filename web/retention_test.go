package web

import (
	"net/http"
	"reflect"
	"testing"
	"time"

	"feedweir/store/duration"
	"feedweir/store/feeds"
	"feedweir/web/service"
)

func TestRetentionIsSetInEveryWay(t *testing.T) {
	r := newRig(t, rigOptions{})
	id := r.add("https://a.example/feed")
	finished := func() {
		r.eventually("the bulk changes end", func() bool {
			return !decode[service.BulkChange](r.api(http.MethodPatch, "/feeds?all", `{"urgent":false}`)).Finished.IsZero()
		})
	}
	for way, set := range map[string]func(typed string){
		"API": func(typed string) {
			r.api(http.MethodPatch, "/feeds/"+id, `{"retention":"`+typed+`"}`).want(http.StatusOK)
		},
		"form": func(typed string) { r.submit("/admin/feeds/"+id, "retention", typed).want(http.StatusSeeOther) },
		"bulk API": func(typed string) {
			r.api(http.MethodPatch, "/feeds?all", `{"retention":"`+typed+`"}`).want(http.StatusAccepted)
			finished()
		},
		"bulk form": func(typed string) {
			if typed == "" {
				typed = "default"
			}
			r.submit("/admin/bulk", "retention", typed, "confirmed", "yes").want(http.StatusSeeOther)
			finished()
		},
	} {
		for _, c := range []struct {
			typed, shown string
			stored       *time.Duration
		}{
			{"Forever", "forever", new(feeds.Forever)},
			{"2 weeks", "14d", new(14 * duration.Day)},
			{"0s", "0s", new(time.Duration(0))},
			{"", "", nil},
		} {
			set(c.typed)
			r.api(http.MethodPatch, "/feeds/"+id, `{"title":"Another setting"}`).says(`"retention":"` + c.shown + `"`)
			if got := r.feed(id).Settings.Retention; !reflect.DeepEqual(got, c.stored) {
				t.Errorf("by the %s, %q was stored as %v", way, c.typed, got)
			}
		}
	}
	r.api(http.MethodPatch, "/feeds/"+id, `{"retention":"30"}`).want(http.StatusBadRequest).says("retention must be")
	r.api(http.MethodPatch, "/feeds?all", `{"retention":"never"}`).want(http.StatusBadRequest).says("retention must be")
	r.api(http.MethodPatch, "/feeds?all", `{"password":"x"}`).want(http.StatusBadRequest).says("unknown field")
}
