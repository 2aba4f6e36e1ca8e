package service

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"feedweir/web/internal/words"
)

// DecodeJSON refuses unknown fields, so that a misspelt setting is not dropped in silence.
func DecodeJSON[T any](body []byte, into *T) error {
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(body, []byte("\uFEFF"))))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if known, ok := errors.AsType[*Problem](err); ok {
		return known
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := mistyped.Field[strings.LastIndexByte(mistyped.Field, '.')+1:]
		return Invalid("%s cannot be a JSON %s", cmp.Or(field, "the body"), mistyped.Value)
	}
	switch {
	case errors.Is(err, io.EOF):
		return Invalid("the body is empty; send a JSON object")
	case err != nil:
		return Unreadable(err)
	case decoder.More():
		return Invalid("the body holds more than one JSON value")
	}
	return nil
}

// Unreadable makes a failure to read a request fit to show.
func Unreadable(err error) error {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return &Problem{Status: http.StatusRequestEntityTooLarge, Detail: "the request is larger than " + words.Bytes(tooLarge.Limit)}
	}
	return Invalid("the request cannot be read: %s", strings.TrimPrefix(err.Error(), "json: "))
}
