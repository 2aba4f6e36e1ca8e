package badgerdb

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
)

// logger passes on Badger's errors and warnings, and drops its chatter.
type logger struct{ log *slog.Logger }

func (l logger) Errorf(format string, args ...any) {
	level, detail := slog.LevelError, firstLine(fmt.Sprintf(format, args...))
	if strings.Contains(detail, emptyLogFile) {
		level = slog.LevelDebug // the next Open succeeds
	}
	l.log.Log(context.Background(), level, "badger failed", "detail", detail)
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
