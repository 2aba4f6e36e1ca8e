package bulk

import (
	"reflect"
	"slices"
	"time"

	"feedweir/store/feeds"
)

// A Patch is a change to any feed's settings. A nil field leaves its setting as it is.
// No field is omitempty, which would drop a pointer to a zero value.
type Patch struct {
	Strategy    *string        `cbor:"strategy"`
	Urgent      *bool          `cbor:"urgent"`
	MinInterval *time.Duration `cbor:"min"`
	MaxInterval *time.Duration `cbor:"max"`
	Paused      *bool          `cbor:"paused"`
	UserAgent   *string        `cbor:"user_agent"`
	HTTP1       *bool          `cbor:"http1"`
	Proxy       *string        `cbor:"proxy"`
	// RemoveFolder takes a feed out of a folder and those in it. It is done before AddFolder.
	RemoveFolder []string `cbor:"remove_folder"`
	AddFolder    []string `cbor:"add_folder"`
	// Settings names further settings to change, in a form that Rules.Edit reads.
	Settings []byte `cbor:"settings,omitempty"`
}

// Empty reports whether the patch can change nothing.
func (p Patch) Empty() bool {
	folders := len(p.AddFolder) + len(p.RemoveFolder)
	p.AddFolder, p.RemoveFolder = nil, nil
	return folders == 0 && reflect.ValueOf(p).IsZero()
}

// Apply makes the change.
func (p Patch) Apply(s *feeds.Settings) {
	set(&s.Strategy, p.Strategy)
	set(&s.Urgent, p.Urgent)
	set(&s.MinInterval, p.MinInterval)
	set(&s.MaxInterval, p.MaxInterval)
	set(&s.Paused, p.Paused)
	set(&s.Request.UserAgent, p.UserAgent)
	set(&s.Request.HTTP1, p.HTTP1)
	set(&s.Request.Proxy, p.Proxy)
	if len(p.RemoveFolder) > 0 {
		s.Folders = slices.DeleteFunc(slices.Clone(s.Folders), func(folder []string) bool { return feeds.Within(folder, p.RemoveFolder) })
	}
	if len(p.AddFolder) > 0 {
		s.Folders = feeds.JoinFolders(s.Folders, [][]string{p.AddFolder})
	}
}

func set[T any](setting, to *T) {
	if to != nil {
		*setting = *to
	}
}
