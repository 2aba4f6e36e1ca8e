package admin

import (
	"errors"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"

	"feedweir/web/internal/httpio"
	"feedweir/web/service"
)

// readForm fills in r.PostForm, unless that has been done.
func readForm(w http.ResponseWriter, r *http.Request) error {
	if r.PostForm != nil {
		return nil
	}
	r.Body = http.MaxBytesReader(w, r.Body, httpio.MaxBody)
	if err := r.ParseForm(); err != nil {
		return service.Unreadable(err)
	}
	return nil
}

// readFormAndFiles is readForm for someone who is logged in, and so may make us hold a file.
func readFormAndFiles(w http.ResponseWriter, r *http.Request) error {
	if r.PostForm != nil || !httpio.IsMultipart(r) {
		return readForm(w, r)
	}
	httpio.AllowTime(w, httpio.UploadTime)
	r.Body = http.MaxBytesReader(w, r.Body, httpio.MaxUpload)
	if err := r.ParseMultipartForm(httpio.MaxUpload); err != nil {
		return service.Unreadable(err)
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
	if !httpio.IsMultipart(r) {
		return "", readForm(w, r)
	}
	r.Body = http.MaxBytesReader(w, r.Body, httpio.MaxUpload)
	r.PostForm = url.Values{}
	parts, err := r.MultipartReader()
	const perField = 1 << 10
	for room := int64(httpio.MaxBody); err == nil; {
		var part *multipart.Part
		var text []byte
		part, err = parts.NextPart()
		if err != nil {
			break
		} else if part.FileName() != "" {
			file = part.FileName()
			continue
		}
		text, err = io.ReadAll(io.LimitReader(part, room))
		room -= int64(perField + len(part.FormName()) + len(text))
		if room <= 0 {
			err = &http.MaxBytesError{Limit: httpio.MaxBody}
		}
		r.PostForm.Add(part.FormName(), string(text))
	}
	if !errors.Is(err, io.EOF) {
		return file, service.Unreadable(err)
	}
	return file, nil
}
