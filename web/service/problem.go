package service

import (
	"errors"
	"fmt"
	"net/http"

	"feedweir/store"
	keyaccess "feedweir/store/access"
	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/push"
	"feedweir/web/internal/access"
)

// A FieldError says which field of a form is at fault. To the API it is just its cause.
type FieldError struct {
	Field string
	error
}

func (e FieldError) Unwrap() error { return e.error }

// AtField blames an error, if there is one, on a field.
func AtField(field string, err error) error {
	if err == nil {
		return nil
	}
	return FieldError{field, err}
}

// A Problem is an error whose text is safe to show.
type Problem struct {
	Status int
	Detail string
}

func (p *Problem) Error() string { return p.Detail }

// Invalid returns the problem of a bad request.
func Invalid(format string, args ...any) error {
	return &Problem{Status: http.StatusBadRequest, Detail: fmt.Sprintf(format, args...)}
}

// ProblemOf returns what the client may be told of an error, or nil if it is our own fault.
func ProblemOf(err error) *Problem {
	if known, ok := errors.AsType[*Problem](err); ok {
		return known
	}
	if failure, ok := errors.AsType[*feeds.Failure](err); ok {
		return &Problem{Status: http.StatusBadGateway, Detail: failure.Message}
	}
	if duplicate, ok := errors.AsType[*catalog.DuplicateError](err); ok {
		return &Problem{Status: http.StatusConflict, Detail: err.Error() + "; its id begins with " + feeds.LogID(duplicate.FeedID)}
	}
	if throttled, ok := errors.AsType[*access.Throttled](err); ok {
		return &Problem{Status: http.StatusTooManyRequests, Detail: throttled.Error()}
	}
	for _, known := range []struct {
		err    error
		status int
	}{
		{access.ErrWrong, http.StatusUnauthorized},
		{keyaccess.ErrRevoked, http.StatusUnauthorized},
		{keyaccess.ErrScope, http.StatusForbidden},
		{keyaccess.ErrPrivate, http.StatusForbidden},
		{keyaccess.ErrTooMany, http.StatusForbidden},
		{keyaccess.ErrTooManyNames, http.StatusForbidden},
		{keyaccess.ErrBadName, http.StatusBadRequest},
		{push.ErrTooManyWebhooks, http.StatusForbidden},
		{push.ErrAmbiguousName, http.StatusConflict},
		{feeds.ErrBadAddress, http.StatusBadRequest},
		{catalog.ErrFull, http.StatusForbidden},
		{store.ErrDiskFull, http.StatusInsufficientStorage},
		{catalog.ErrDuplicate, http.StatusConflict},
		{store.ErrLost, http.StatusConflict},
		{catalog.ErrCannotMerge, http.StatusConflict},
	} {
		if errors.Is(err, known.err) {
			return &Problem{Status: known.status, Detail: err.Error()}
		}
	}
	if errors.Is(err, db.ErrDamaged) {
		return &Problem{Status: http.StatusInternalServerError, Detail: "its stored record is damaged; the overview lists it, and what can be done"}
	}
	if errors.Is(err, db.ErrNotFound) {
		return &Problem{Status: http.StatusNotFound, Detail: "it does not exist, or has been removed"}
	}
	return nil
}
