package api

import (
	"context"
	"errors"
	"io"
	"net/http"

	"feedweir/web/internal/httpio"
	"feedweir/web/service"
)

type importAPI struct{ *API }

func (a importAPI) endpoints() []endpoint {
	return []endpoint{
		raw[service.ExportOptions, none]("GET /api/v1/opml", operation{
			id: "exportFeeds", summary: "Export as OPML", produces: []string{"text/x-opml"},
		}, httpio.Export(a.service)),
		typed("POST /api/v1/opml", operation{
			id: "importFeeds", summary: "Import OPML or a list of URLs, up to 16 MiB", status: http.StatusAccepted, consumes: []string{"text/x-opml", "text/plain", "multipart/form-data"},
		}, a.begin),
		typed("GET /api/v1/imports", operation{id: "listImports", summary: "List the last week's imports"}, a.list),
		typed("GET /api/v1/imports/{id}", operation{id: "getImport", summary: "Show an import's progress"}, a.get),
	}
}

func (a importAPI) begin(ctx context.Context, c *bareCall) (service.ImportDetail, error) {
	list, err := readUpload(c.w, c.r)
	if err != nil {
		return service.ImportDetail{}, err
	}
	plan, err := a.service.Imports.Plan(ctx, list)
	if err != nil {
		return service.ImportDetail{}, err
	}
	id, err := a.service.Imports.Begin(ctx, plan)
	if err != nil {
		return service.ImportDetail{}, err
	}
	c.w.Header().Set("Location", a.location("/imports/"+id))
	return a.service.Imports.Get(ctx, id)
}

type importList struct {
	Imports []service.Import `json:"imports"`
}

func (a importAPI) list(ctx context.Context, _ *bareCall) (importList, error) {
	imports, err := a.service.Imports.List(ctx)
	return importList{imports}, err
}

func (a importAPI) get(ctx context.Context, c *bareCall) (service.ImportDetail, error) {
	return a.service.Imports.Get(ctx, c.path("id"))
}

// readUpload returns the body, or of a multipart form the first field that is filled in.
func readUpload(w http.ResponseWriter, r *http.Request) (raw []byte, err error) {
	if r.ContentLength > httpio.MaxUpload {
		return nil, service.Unreadable(&http.MaxBytesError{Limit: httpio.MaxUpload})
	}
	httpio.AllowTime(w, httpio.UploadTime)
	r.Body = http.MaxBytesReader(w, r.Body, httpio.MaxUpload)
	if httpio.IsMultipart(r) {
		raw, err = firstFilledPart(r)
	} else {
		raw, err = io.ReadAll(r.Body)
	}
	if err != nil {
		return nil, service.Unreadable(err)
	}
	return raw, nil
}

func firstFilledPart(r *http.Request) (raw []byte, _ error) {
	parts, err := r.MultipartReader()
	for err == nil && len(raw) == 0 {
		var part io.Reader
		part, err = parts.NextPart()
		if err == nil {
			raw, err = io.ReadAll(part)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	return raw, err
}
