package httpio

import (
	"errors"
	"maps"
	"net/url"
	"reflect"
	"slices"

	"github.com/go-playground/form/v4"

	"feedweir/web/service"
)

// FormFields returns the fields of a struct that have a form tag, by their names there.
func FormFields(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(t) {
		if name := field.Tag.Get("form"); name != "" && name != "-" {
			fields[name] = field
		}
	}
	return fields
}

// ReadQuery fills in a struct by its form tags. An option that is on may be written as its bare name.
func ReadQuery[T any](query url.Values) (T, error) {
	decoder := form.NewDecoder()
	decoder.RegisterCustomTypeFunc(func(values []string) (any, error) { return values[0] != "false" && values[0] != "0", nil }, false)
	value, field, err := Decode[T](decoder, query)
	if field != "" { // all else is text, or an option
		return value, service.Invalid("%s must be a whole number", field)
	}
	return value, err
}

// Decode fills in a struct by its form tags, and ignores other values. With an error it names the first field at fault.
func Decode[T any](decoder *form.Decoder, values url.Values) (value T, field string, _ error) {
	// The decoder would read brackets in other names as indexes.
	known := url.Values{}
	for name := range FormFields(reflect.TypeFor[T]()) {
		if len(values[name]) > 0 {
			known[name] = values[name]
		}
	}
	err := decoder.Decode(&value, known)
	if wrong, ok := errors.AsType[form.DecodeErrors](err); ok {
		field = slices.Min(slices.Collect(maps.Keys(wrong)))
		return value, field, wrong[field]
	}
	return value, "", err
}
