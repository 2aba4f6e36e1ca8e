package web

import (
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"time"

	"feedweir/web/internal/opml"
)

const (
	// maxUpload leaves room for what a multipart form puts around a list of feeds.
	maxUpload  = opml.MaxSize + 32<<10
	uploadTime = 2 * time.Minute
)

func isMultipart(r *http.Request) bool {
	kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	return kind == "multipart/form-data"
}

// readForm fills in r.PostForm, unless that has been done.
func readForm(w http.ResponseWriter, r *http.Request) error {
	if r.PostForm != nil {
		return nil
	}
	r.Body = http.MaxBytesReader(w, r.Body, maxForm)
	if err := r.ParseForm(); err != nil {
		return unreadable(err)
	}
	return nil
}

// readFormAndFiles is readForm for someone who is logged in, and so may make us hold a file.
func readFormAndFiles(w http.ResponseWriter, r *http.Request) error {
	if r.PostForm != nil || !isMultipart(r) {
		return readForm(w, r)
	}
	allowTime(w, uploadTime)
	r.Body = http.MaxBytesReader(w, r.Body, maxUpload)
	if err := r.ParseMultipartForm(maxUpload); err != nil {
		return unreadable(err)
	}
	return nil
}

func filesOf(r *http.Request) []*multipart.FileHeader {
	if r.MultipartForm == nil {
		return nil
	}
	return r.MultipartForm.File["file"]
}

// readFormWithoutFiles is readForm for anyone. It passes over a file, and returns its name.
func readFormWithoutFiles(w http.ResponseWriter, r *http.Request) (file string, _ error) {
	if !isMultipart(r) {
		return "", readForm(w, r)
	}
	r.Body, r.PostForm = http.MaxBytesReader(w, r.Body, maxUpload), url.Values{}
	parts, err := r.MultipartReader()
	const perField = 1 << 10
	for room := int64(maxForm); err == nil; {
		var part *multipart.Part
		var text []byte
		if part, err = parts.NextPart(); err != nil {
			break
		} else if part.FileName() != "" {
			file = part.FileName()
			continue
		}
		text, err = io.ReadAll(io.LimitReader(part, room))
		if room -= int64(perField + len(part.FormName()) + len(text)); room <= 0 {
			err = &http.MaxBytesError{Limit: maxForm}
		}
		r.PostForm.Add(part.FormName(), string(text))
	}
	if !errors.Is(err, io.EOF) {
		return file, unreadable(err)
	}
	return file, nil
}

// readUpload returns the body, or of a multipart form the first field that is filled in.
func readUpload(w http.ResponseWriter, r *http.Request) (raw []byte, err error) {
	if r.ContentLength > maxUpload {
		return nil, unreadable(&http.MaxBytesError{Limit: maxUpload})
	}
	allowTime(w, uploadTime)
	if r.Body = http.MaxBytesReader(w, r.Body, maxUpload); isMultipart(r) {
		raw, err = firstFilledPart(r)
	} else {
		raw, err = io.ReadAll(r.Body)
	}
	if err != nil {
		return nil, unreadable(err)
	}
	return raw, nil
}

func firstFilledPart(r *http.Request) (raw []byte, _ error) {
	parts, err := r.MultipartReader()
	for err == nil && len(raw) == 0 {
		var part io.Reader
		if part, err = parts.NextPart(); err == nil {
			raw, err = io.ReadAll(part)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	return raw, err
}
