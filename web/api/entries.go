package api

import (
	"context"

	"feedweir/web/service"
)

type entryAPI struct{ *API }

func (a entryAPI) endpoints() []endpoint {
	return []endpoint{
		typed("GET /api/v1/feeds/{id}/entries", operation{id: "listEntries", summary: "List the kept entries of a feed or a view"}, a.list),
		typed("DELETE /api/v1/feeds/{id}/entries", operation{
			id: "purgeEntry", summary: "Delete an entry everywhere, and keep it out", timeout: longTime,
		}, a.purge),
		typed("POST /api/v1/feeds/{id}/entries/restore", operation{
			id: "restoreEntry", summary: "Serve again an entry that is held or withdrawn", timeout: longTime,
		}, a.restore),
	}
}

func (a entryAPI) list(ctx context.Context, c *call[service.EntryRequest, none]) (service.EntryList, error) {
	return a.service.Entries.List(ctx, c.path("id"), c.Query)
}

type chosenEntry struct {
	ID string `form:"id" doc:"The entry's id, as the list of entries, JSON Feed and events have it."`
}

func (a entryAPI) purge(ctx context.Context, c *call[chosenEntry, none]) (none, error) {
	return none{}, a.service.Entries.Purge(ctx, c.path("id"), c.Query.ID)
}

func (a entryAPI) restore(ctx context.Context, c *call[chosenEntry, none]) (none, error) {
	return none{}, a.service.Entries.Restore(ctx, c.path("id"), c.Query.ID)
}
