package web

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
)

// members are those of a JSON object.
type members map[string]json.RawMessage

// An apiDescription is an OpenAPI document, or a part of one.
type apiDescription struct {
	OpenAPI    json.RawMessage    `json:"openapi"`
	Info       json.RawMessage    `json:"info"`
	Servers    json.RawMessage    `json:"servers,omitempty"`
	Security   json.RawMessage    `json:"security"`
	Paths      members            `json:"paths"`
	Webhooks   members            `json:"webhooks,omitempty"`
	Components map[string]members `json:"components"`
}

// describeAPI joins openapi.json and the files beside it, which each add paths and components.
func describeAPI() (whole apiDescription, _ error) {
	components := map[string]members{}
	names, _ := fs.Glob(files, "openapi*.json") // the pattern is well formed
	for _, name := range names {
		text, err := files.ReadFile(name)
		if err == nil {
			err = json.Unmarshal(text, &whole) // which adds to a map, but replaces what is in it
		}
		if err != nil {
			return whole, fmt.Errorf("read %s: %w", name, err)
		}
		for kind, named := range whole.Components {
			maps.Copy(named, components[kind])
			components[kind] = named
		}
	}
	return whole, nil
}

func serveOpenAPI(w http.ResponseWriter, _ *http.Request) error {
	whole, err := describeAPI()
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, whole)
}
