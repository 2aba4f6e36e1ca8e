package cli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
	"github.com/alecthomas/kong"
)

const envPrefix = "FEEDWEIR_"

// BeforeResolve is called by kong, whatever the command.
func (commands) BeforeResolve(parser *kong.Kong) error {
	warnOfUnknownVariables(parser.Stderr, parser.Model, os.Environ())
	return nil
}

// warnOfUnknownVariables names each variable that looks like ours and that no command
// reads, since a setting that is silently ignored can go unnoticed for years. It prints no value.
func warnOfUnknownVariables(w io.Writer, commands *kong.Application, environment []string) {
	var known []string
	_ = kong.Visit(commands, func(node kong.Visitable, next kong.Next) error {
		if flag, ok := node.(*kong.Flag); ok && flag.Name != "help" {
			known = append(known, flag.Envs...)
		}
		return next(nil)
	})
	for _, variable := range environment {
		name, value, _ := strings.Cut(variable, "=")
		upper := strings.ToUpper(name)
		if !strings.HasPrefix(upper, envPrefix) || slices.Contains(known, name) || isServiceLink(name, value) {
			continue
		}
		nearest := slices.MinFunc(known, func(a, b string) int { return unlikeness(upper, a) - unlikeness(upper, b) })
		fmt.Fprintf(w, "feedweir: warning: %q is not a setting, and is ignored; the nearest is %s\n", name, nearest)
	}
}

// unlikeness makes it cheap to have left letters out, so that FEEDWEIR_PASSWORD is near FEEDWEIR_ADMIN_PASSWORD.
func unlikeness(typed, known string) int {
	distance, _, _ := levenshtein.Calculate([]rune(typed), []rune(known), 0, 1, 3, 3)
	return distance
}

// isServiceLink recognises what Kubernetes sets in every pod for a service named feedweir.
func isServiceLink(name, value string) bool {
	return strings.Contains(name, "_SERVICE_") || strings.Contains(name, "_PORT_") || strings.HasPrefix(value, "tcp://")
}
