package cli

import (
	"io"
	"strings"
	"testing"
)

func TestAMistypedVariableGetsAWarningThatNamesTheNearest(t *testing.T) {
	parser, err := newParser(console{io.Discard, io.Discard})
	if err != nil {
		t.Fatal(err)
	}
	for variable, nearest := range map[string]string{
		"FEEDWEIR_PUBLIC_ULR=hunter2":    "FEEDWEIR_PUBLIC_URL",
		"FEEDWEIR_ADMIN_PASSWD=hunter2":  "FEEDWEIR_ADMIN_PASSWORD",
		"FEEDWEIR_PASSWORD=hunter2":      "FEEDWEIR_ADMIN_PASSWORD",
		"FEEDWEIR_MININTERVAL=hunter2":   "FEEDWEIR_MIN_INTERVAL",
		"FEEDWEIR_ALLOW_NETS=hunter2":    "FEEDWEIR_ALLOW_NET",
		"feedweir_listen=hunter2":        "FEEDWEIR_LISTEN",
		"FEEDWEIR_LISTEN=:80":            "",
		"FEEDWEIR_SERVICE_HOST=10.0.0.1": "",
		"FEEDWEIR_PORT=tcp://10.0.0.1:1": "",
		"HOME=/":                         "",
	} {
		var out strings.Builder
		warnOfUnknownVariables(&out, parser.Model, []string{variable})
		if _, got, _ := strings.Cut(out.String(), "the nearest is "); strings.TrimSpace(got) != nearest || strings.Contains(out.String(), "hunter2") {
			t.Errorf("%s: %q, want %q named and no value", variable, out.String(), nearest)
		}
	}
}

func TestEveryCommandWarnsOfAMisspeltVariable(t *testing.T) {
	t.Setenv("FEEDWEIR_RETENTON", "1d")
	var messages strings.Builder
	must(t, run(t.Context(), []string{"version"}, console{t.Output(), &messages}))
	if strings.Count(messages.String(), "the nearest is FEEDWEIR_RETENTION") != 1 {
		t.Errorf("the messages are %q", &messages)
	}
}
