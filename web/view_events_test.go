package web

import (
	"context"
	"net/http"
	"strings"
	"testing"
)

func TestAViewsEventsGoWithASourceThatIsPrivateOrRemoved(t *testing.T) {
	r := newRig(t, rigOptions{})
	r.inBackground(func(ctx context.Context) { r.store.Views.FollowViews(ctx) })
	ids := map[string]string{}
	for _, name := range []string{"Kept", "Paid", "Removed"} {
		ids[name] = r.add("https://"+name+".example/feed", `"title":"`+name+`"`, `"folders":[["Shared"]]`)
		r.arrive(ids[name], "first")
	}
	view := r.addView(`{"folders":["Shared"]}`)
	for name, id := range ids {
		r.arrive(id, "news of "+name)
	}
	key := r.newKey(`"scopes":["events"],"all_feeds":true`)
	read := func() string {
		return r.withKey(key, http.MethodGet, "/events?type=entry.new&feed="+view.ID, "").Body.String()
	}
	r.eventually("the view has the news", func() bool { return strings.Count(read(), "entry.new") == len(ids) })

	r.api(http.MethodPatch, "/feeds/"+ids["Paid"], `{"private":true}`).want(http.StatusOK)
	r.api(http.MethodDelete, "/feeds/"+ids["Removed"], "").want(http.StatusNoContent)
	if got := read(); strings.Count(got, "entry.new") != 1 || !strings.Contains(got, "news of Kept") {
		t.Errorf("want only the event of the source that stays, got %s", got)
	}
}
