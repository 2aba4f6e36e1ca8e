package httpio

import (
	"net/http"
	"time"

	"feedweir/web/internal/opml"
	"feedweir/web/service"
)

// NoticeHeader repeats an export's comments, for a client that does not read the file.
const NoticeHeader = "Feedweir-Notice"

// Export serves all feeds as OPML. It takes service.ExportOptions in the query.
func Export(s *service.Service) Handler {
	return InTurn(s, func(w http.ResponseWriter, r *http.Request) error {
		options, err := ReadQuery[service.ExportOptions](r.URL.Query())
		if err != nil {
			return err
		}
		if r.URL.Query().Has("key") && options.Key == "" {
			// An unset variable must not hand out the operator's addresses.
			return service.Invalid("key is blank; give a key's id, or leave it out")
		}
		export, err := s.Imports.Export(r.Context(), options)
		if err != nil {
			return err
		}
		w.Header().Set("Content-Type", "text/x-opml; charset=utf-8")
		w.Header().Set("Content-Disposition", `attachment; filename="feedweir.opml"`)
		w.Header()[NoticeHeader] = export.Notes
		_ = opml.Write(&longReply{to: w}, export.Entries, export.Notes) // it fails only if the client has left
		return nil
	})
}

// Backup serves a backup.
func Backup(s *service.Service) Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("Content-Disposition", `attachment; filename="feedweir-`+s.Now().Format(time.DateOnly)+`.backup"`)
		if r.Method == http.MethodHead {
			return nil
		}
		out := &longReply{to: w}
		err := s.Maintenance.Backup(r.Context(), out)
		if err != nil && out.began {
			// It is too late for a status. A broken connection keeps the part from passing for the whole.
			LogFailure(s.Config.Log, r, err)
			panic(http.ErrAbortHandler)
		}
		return err
	}
}

// A longReply may take any time, so long as it keeps moving.
type longReply struct {
	to    http.ResponseWriter
	began bool
}

func (w *longReply) Write(p []byte) (int, error) {
	AllowTime(w.to, time.Minute)
	w.began = true
	return w.to.Write(p)
}
