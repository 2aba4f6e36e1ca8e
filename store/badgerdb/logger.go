package badgerdb

import (
	"fmt"
	"log/slog"
	"strings"
)

// logger passes on Badger's errors and warnings, and drops its chatter.
type logger struct{ log *slog.Logger }

func (l logger) Errorf(format string, args ...any) {
	l.log.Error("badger failed", "detail", firstLine(fmt.Sprintf(format, args...)))
}

func (l logger) Warningf(format string, args ...any) {
	l.log.Debug("badger warned", "detail", firstLine(fmt.Sprintf(format, args...)))
}

func (logger) Infof(string, ...any)  {}
func (logger) Debugf(string, ...any) {}

// firstLine leaves out the stack traces and hex dumps that Badger appends.
func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return line
}
