package admin

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/go-playground/form/v4"

	"feedweir/store/duration"
	"feedweir/store/feeds"
	"feedweir/web/internal/httpio"
	"feedweir/web/service"
)

// encodeForm returns the values that show a struct in a form, by its form tags.
func encodeForm[T any](value T) url.Values {
	encoder := form.NewEncoder()
	encoder.RegisterCustomTypeFunc(encodeAs(service.Interval.Words), service.Interval(0))
	encoder.RegisterCustomTypeFunc(encodeAs(formatTick), false)
	encoder.RegisterCustomTypeFunc(encodeAs(formatFolders), [][]string{})
	encoder.RegisterCustomTypeFunc(encodeAs(formatHeaders), []service.Header{})
	values, _ := encoder.Encode(value) // only a custom function could fail, and these do not
	return values
}

// decodeForm is the inverse of encodeForm. Only a password keeps the spaces around it.
func decodeForm[T any](values url.Values) (T, error) {
	trimmed := url.Values{}
	for name := range values {
		if name == "password" {
			trimmed.Set(name, values.Get(name))
		} else {
			trimmed.Set(name, strings.TrimSpace(values.Get(name)))
		}
	}
	decoder := form.NewDecoder()
	decoder.RegisterCustomTypeFunc(decodeAs(parseInterval), service.Interval(0))
	decoder.RegisterCustomTypeFunc(decodeAs(parseFolders), [][]string{})
	decoder.RegisterCustomTypeFunc(decodeAs(parseHeaders), []service.Header{})
	value, field, err := httpio.Decode[T](decoder, trimmed)
	if field != "" {
		return value, service.AtField(field, service.Invalid("%s", err))
	}
	return value, err
}

func encodeAs[T any](format func(T) string) form.EncodeCustomTypeFunc {
	return func(value any) ([]string, error) { return []string{format(value.(T))}, nil }
}

func decodeAs[T any](parse func(string) (T, error)) form.DecodeCustomTypeFunc {
	return func(values []string) (any, error) { return parse(values[0]) }
}

func formatTick(ticked bool) string {
	if ticked {
		return "on"
	}
	return ""
}

func parseInterval(text string) (length service.Interval, _ error) {
	if isZeroTime(text) {
		return 0, errors.New("it cannot be 0; leave it empty for the default")
	}
	err := length.UnmarshalText([]byte(text))
	return length, err
}

// isZeroTime finds a zero that was typed. Stored, it would mean the default.
func isZeroTime(text string) bool {
	length, err := duration.Parse(text)
	return err == nil && length == 0
}

func formatFolders(folders [][]string) string {
	return strings.Join(service.Settings{Folders: folders}.FolderNames(), "\n")
}

func parseFolders(text string) (folders [][]string, _ error) {
	for _, line := range lines(text) {
		folders = append(folders, feeds.ParseFolder(line))
	}
	return folders, nil
}

func formatHeaders(headers []service.Header) string {
	var all []string
	for _, header := range headers {
		all = append(all, header.Name+": "+header.Value)
	}
	return strings.Join(all, "\n")
}

func parseHeaders(text string) (headers []service.Header, _ error) {
	for i, line := range lines(text) {
		name, value, ok := strings.Cut(line, ":")
		if !ok {
			return nil, fmt.Errorf("extra header %d has no colon; write it like X-Api-Key: abc", i+1)
		}
		headers = append(headers, service.Header{Name: strings.TrimSpace(name), Value: strings.TrimSpace(value)})
	}
	return headers, nil
}
