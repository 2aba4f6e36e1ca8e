package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"feedweir/poller/replay"
)

// inTraceFolder moves to a folder with two feeds that are each scored for a
// day, from midnight and from 00:10:01, and a feed file.
func inTraceFolder(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	const start, enrolled, day = 1704067200, 1704067200 + 28*86400, 86400
	for name, text := range map[string]string{
		"feeds.csv": fmt.Sprintf("feed,kind,start,end\na,blog,%d,%d\nb,news,%[1]d,%[3]d\n", start, enrolled+day, enrolled+day+601),
		"posts.csv": fmt.Sprintf("feed,published\na,%d\nb,%d\n", enrolled+40*60, enrolled+601+20*60),
		"feed.xml": `<rss version="2.0"><channel><title>t</title>
			<item><guid>2</guid><pubDate>Tue, 09 Jan 2024 00:00:00 GMT</pubDate></item>
			<item><guid>1</guid><pubDate>Mon, 01 Jan 2024 00:00:00 GMT</pubDate></item></channel></rss>`,
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func simulate(t *testing.T, args string) (string, error) {
	t.Helper()
	var out, messages bytes.Buffer
	err := run(t.Context(), strings.Fields("simulate "+args), console{&out, &messages})
	if messages.Len() > 0 {
		t.Errorf("wrote %q, though not to a terminal", &messages)
	}
	return out.String(), err
}

func TestSimulatePrintsEveryRule(t *testing.T) {
	inTraceFolder(t)
	t.Setenv("FEEDWEIR_STRATEGY", "aimd") // the daemon's, which must not narrow the table
	out, err := simulate(t, "--traces .")
	lines := strings.Split(strings.TrimSpace(out), "\n")
	if err != nil || len(lines) != 13 || strings.Join(strings.Fields(lines[2]), " ") != "fixed 24.0 30.0 30.0 1.0 1.1 0" {
		t.Errorf("got %v and\n%s", err, out)
	}
}

func TestSimulateFlagsReachTheFigures(t *testing.T) {
	inTraceFolder(t)
	for args, wantDelay := range map[string]float64{
		"--traces . --strategy fixed --rows even":                           20,
		"--traces . --strategy fixed --rows odd":                            40,
		"--traces . --strategy fixed --min-interval 2h":                     90,
		"--traces . --strategy fixed --min-interval 60 --max-interval 1800": 15,
		"--traces . --strategy auto --rows even --eagerness 0.001":          24*60 - 40,
		"--traces . --strategy fixed --host-gap 20m":                        (20 + 3059.0/60) / 2, // b's first fetch waits until 00:21
		"feed.xml --strategy fixed":                                         30,
	} {
		var results []replay.Result
		out, err := simulate(t, args+" --json")
		if err != nil || json.Unmarshal([]byte(out), &results) != nil || len(results) != 1 || math.Abs(results[0].FeedDelay-wantDelay) > 1e-9 {
			t.Errorf("%s: want a delay of %v, got %v and %s", args, wantDelay, err, out)
		}
	}
}

func TestSimulateWritesPollsAndPlot(t *testing.T) {
	inTraceFolder(t)
	if _, err := simulate(t, "--traces . --strategy fixed --polls polls.csv --svg plot.svg"); err != nil {
		t.Fatal(err)
	}
	polls, _ := os.ReadFile("polls.csv")
	if !bytes.HasPrefix(polls, []byte("feed,time\na,1706490000\n")) || bytes.Count(polls, []byte("\n")) != 1+2*24 {
		t.Errorf("polls: %s", polls)
	}
	plot, _ := os.ReadFile("plot.svg")
	if !bytes.Contains(plot, []byte(">fixed</text>")) || bytes.Contains(plot, []byte(`points=""`)) {
		t.Errorf("plot: %s", plot)
	}
}

func TestSimulateSaysWhatIsWrong(t *testing.T) {
	inTraceFolder(t)
	for args, want := range map[string]string{
		"":                                         "give --traces DIR",
		"--traces nowhere":                         "feeds.csv: no such file",
		"posts.csv":                                "posts.csv: not a feed",
		"feed.xml --strategy hourly":               `"hourly": use one of auto,`,
		"feed.xml --eagerness NaN":                 "--eagerness must be more than zero",
		"feed.xml --min-interval 2d":               "no longer than --max-interval (24h",
		"feed.xml --svg nowhere/a.svg":             "--svg: stat nowhere",
		"feed.xml --host-gap 2d":                   "--host-gap must be a day or less",
		"--traces . --weeks 1":                     "all end sooner",
		"feed.xml --svg a --polls ./a":             "the same file",
		"--traces . --polls ./posts.csv":           "--polls would overwrite posts.csv",
		"feed.xml --polls a --strategy aimd,fixed": "one strategy",
	} {
		if out, err := simulate(t, args); err == nil || !strings.Contains(err.Error(), want) || out != "" {
			t.Errorf("%s: got %v and %q, want %s", args, err, out, want)
		}
	}
}

func TestSimulateScoresAReader(t *testing.T) {
	inTraceFolder(t)
	// Feed a posts at 00:40, and fixed has that at 01:00, between the reader's visits at 00:50 and 02:50.
	const enrolled = 1704067200 + 28*86400
	for name, text := range map[string]string{"visits": fmt.Sprintf("%d\n%d\n", enrolled+50*60, enrolled+170*60), "old": "1000\n"} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	out, err := simulate(t, "--traces . --rows even --strategy fixed --visits visits")
	if _, row, _ := strings.Cut(out, "\n"); err != nil || strings.Join(strings.Fields(row), " ") != "fixed 24.0 2.0 120.0 120.0 0" {
		t.Errorf("got %v and\n%s", err, out)
	}
	if _, err := simulate(t, "--traces . --visits old"); err == nil || !strings.Contains(err.Error(), "no visit falls") {
		t.Errorf("visits of another time: %v", err)
	}
}
