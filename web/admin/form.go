package admin

import (
	"errors"
	"html/template"
	"maps"
	"net/url"
	"slices"
	"strings"

	"feedweir/web/internal/words"
	"feedweir/web/service"
)

// blame finds the field behind an error that check gave for a whole form. It
// types the fields into the form as it was, one by one, until the error appears.
func blame(err error, was, typed url.Values, check func(url.Values) error) error {
	if service.ProblemOf(err) == nil {
		return err
	}
	trial := maps.Clone(was)
	causes := func() bool {
		got := check(trial)
		return got != nil && got.Error() == err.Error()
	}
	if causes() {
		return err // it is nothing that was typed
	}
	for _, field := range slices.Sorted(maps.Keys(typed)) {
		trial[field] = typed[field]
		if causes() {
			return service.AtField(field, err)
		}
	}
	return err
}

// A formView gives a template a form's values, and marks the field that is at fault:
//
//	<label>Title <input {{.Form.Input "title"}}>{{.Form.Why "title"}}</label>
type formView struct {
	url.Values
	Wrong string // the name of the field at fault, if any
	why   string
}

// viewForm shows values, and why they were refused if they were.
func viewForm(values url.Values, refusal error) formView {
	view := formView{Values: values}
	if blamed, ok := errors.AsType[service.FieldError](refusal); ok && service.ProblemOf(refusal) != nil {
		view.Wrong = blamed.Field
		view.why = service.ProblemOf(refusal).Detail
	}
	return view
}

// Control returns the attributes of a select or a textarea. Taking the focus
// brings the field at fault into view, with no script.
func (f formView) Control(field string) template.HTMLAttr {
	attributes := attribute("name", field)
	if field == f.Wrong {
		attributes += ` aria-invalid="true" aria-describedby="why" autofocus`
	}
	return attributes
}

// Input returns the attributes of a line of text.
func (f formView) Input(field string) template.HTMLAttr {
	return f.Control(field) + " " + attribute("value", f.Get(field))
}

// Tick returns the attributes of a tick box.
func (f formView) Tick(field string) template.HTMLAttr {
	attributes := `type="checkbox" ` + f.Control(field)
	if f.Get(field) != "" {
		attributes += " checked"
	}
	return attributes
}

// Why returns the message to stand beside a field, if that is at fault.
func (f formView) Why(field string) template.HTML {
	if field != f.Wrong {
		return ""
	}
	return template.HTML(`<span class="why" id="why">` + template.HTMLEscapeString(words.Sentence(f.why)) + `</span>`)
}

func attribute(name, value string) template.HTMLAttr {
	return template.HTMLAttr(name + `="` + template.HTMLEscapeString(value) + `"`)
}

// shownField holds a form's values as they were first shown, so that what the
// operator changed can be told from what was changed elsewhere meanwhile.
const shownField = "shown"

// Shown returns the value of shownField. A form that was refused keeps the one that it came with.
func (f formView) Shown() string {
	if f.Has(shownField) {
		return f.Get(shownField)
	}
	return f.Encode()
}

// overlay returns a form as it would be shown now, with only the changes that were made in the posted one.
// In the fields named as lists, each line counts by itself.
func overlay(current, posted url.Values, lists ...string) url.Values {
	shown, err := url.ParseQuery(posted.Get(shownField))
	if err != nil || !posted.Has(shownField) {
		return posted
	}
	merged := maps.Clone(current)
	for _, field := range slices.Concat(slices.Collect(maps.Keys(shown)), slices.Collect(maps.Keys(posted))) {
		switch {
		case sameText(shown[field], posted[field]):
		case slices.Contains(lists, field) && !sameText(shown[field], current[field]):
			merged.Set(field, strings.Join(overlayItems(lines(current.Get(field)), lines(shown.Get(field)), lines(posted.Get(field))), "\n"))
		case posted.Has(field):
			merged[field] = posted[field]
		default:
			delete(merged, field)
		}
	}
	return merged
}

// overlayTicks amends the result of overlay for groups of tick boxes, in which each box counts by itself.
func overlayTicks(merged, current, posted url.Values, groups ...string) url.Values {
	shown, err := url.ParseQuery(posted.Get(shownField))
	if err != nil || !posted.Has(shownField) {
		return merged
	}
	for _, field := range groups {
		merged[field] = overlayItems(current[field], shown[field], posted[field])
	}
	return merged
}

func overlayItems(current, shown, posted []string) []string {
	merged := slices.DeleteFunc(slices.Clone(current), func(item string) bool { return slices.Contains(shown, item) && !slices.Contains(posted, item) })
	for _, item := range posted {
		if !slices.Contains(shown, item) && !slices.Contains(merged, item) {
			merged = append(merged, item)
		}
	}
	return merged
}

// sameText overlooks the line ends that a browser changes.
func sameText(a, b []string) bool {
	return strings.ReplaceAll(strings.Join(a, "\n"), "\r", "") == strings.ReplaceAll(strings.Join(b, "\n"), "\r", "")
}

func lines(text string) (all []string) {
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line != "" {
			all = append(all, line)
		}
	}
	return all
}
