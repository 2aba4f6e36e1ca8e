package feeds

import (
	"slices"
	"testing"
)

func TestParseFolder(t *testing.T) {
	for text, want := range map[string][]string{
		"Tech  /  Rust":   {"Tech", "Rust"},
		"Tech /":          {"Tech"},
		"/ Music / AC/DC": {"Music", "AC/DC"},
		`Either \/ or`:    {"Either / or"},
		"w/ friends":      {"w/ friends"},
		"Cafe\u0301":      {"Café"},
		" / ":             nil,
	} {
		if got := ParseFolder(text); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzFolderText(f *testing.F) {
	f.Add("A / B", `\/`)
	f.Add("/", " x\t\\\\/ ")
	f.Fuzz(func(t *testing.T, outer, inner string) {
		folder := CleanFolder([]string{outer, inner})
		if got := ParseFolder(FormatFolder(folder)); !slices.Equal(got, folder) {
			t.Fatalf("%q came back as %q", folder, got)
		}
	})
}
