package e2e

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

var screenshots = flag.String("screenshots", "", "a folder in which the browser tests save a picture of every page")

// refusedForm is what the console says of a page that hands a form back.
var refusedForm = regexp.MustCompile(`status of (400|409|422) `)

// A browser is real Chromium with one tab. An error in its console fails the test.
type browser struct {
	t   *testing.T
	tab context.Context
}

// cutStream reports whether the console only says that a stream of events ended with its daemon.
func cutStream(message, url string) bool {
	return strings.Contains(message, "ERR_INCOMPLETE_CHUNKED_ENCODING") && strings.Contains(url, "/api/v1/events")
}

func newBrowser(t *testing.T) *browser {
	t.Helper()
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(needProgram(t, "chromium")), chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true), chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	allocator, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	tab, closeTab := chromedp.NewContext(allocator)
	messages, heard := chromedp.Console(tab), make(chan struct{})
	go func() {
		defer close(heard)
		for message, err := range messages {
			if err == nil && (message.IsException() || message.Type == "error" || message.Type == "warning") && !refusedForm.MatchString(message.Text) && !cutStream(message.Text, message.URL) {
				t.Errorf("the console says: %s (%s)", message.Text, message.URL)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		stop()
		<-heard
	})
	return &browser{t, tab}
}

func inBrowser[T any](b *browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		b.t.Fatal(err)
	}
	return result
}

// load does something that leads to another page, and waits for that page.
func (b *browser) load(action chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab, patience)
	defer cancel()
	response, err := chromedp.RunResponse(ctx, action)
	if err != nil {
		b.t.Fatal(err)
	} else if response.Status != http.StatusOK {
		b.t.Fatalf("%s gave %d: %s", response.URL, response.Status, b.text("main"))
	}
}

func (b *browser) open(url string) {
	b.t.Helper()
	b.load(chromedp.Navigate(url))
}

// press clicks the last link or button with a label, which skips the menu's.
func (b *browser) press(label string) {
	b.t.Helper()
	b.load(chromedp.Click(fmt.Sprintf(`(//*[self::a or self::button][normalize-space()=%q])[last()]`, label)))
}

func (b *browser) fill(selector, text string) {
	b.t.Helper()
	inBrowser(b, chromedp.SendKeys(chromedp.CSS(selector), text))
}

func (b *browser) text(selector string) string {
	b.t.Helper()
	return inBrowser(b, chromedp.Text(chromedp.CSS(selector)))
}

func (b *browser) expect(selector, want string) {
	b.t.Helper()
	if got := b.text(selector); !strings.Contains(got, want) {
		b.t.Fatalf("%s lacks %q:\n%s", selector, want, got)
	}
}

// rawTime is how Go prints a length of time or a moment, which no page should.
var rawTime = regexp.MustCompile(`\b\d+[hm]\d+(m\d+)?s\b|\d-\d\dT\d\d:`)

// textAtRest is empty until the page has loaded, and on one that will load
// again by itself, which would cut off whatever the test does next.
const textAtRest = `document.readyState == "complete" && !document.querySelector("[http-equiv=refresh]") ? document.body.innerText : ""`

// await waits for one of some texts, through any pages that load by themselves.
func (b *browser) await(texts ...string) {
	b.t.Helper()
	var shown string
	isShown := func(text string) bool { return strings.Contains(shown, text) }
	defer func() {
		if !slices.ContainsFunc(texts, isShown) || rawTime.MatchString(shown) {
			b.t.Errorf("the page says: %s", shown)
		}
	}()
	eventually(b.t, "the page says "+strings.Join(texts, " or "), func() bool {
		ctx, cancel := context.WithTimeout(b.tab, patience)
		defer cancel()
		shown, _ = chromedp.Run(ctx, chromedp.Evaluate[string](textAtRest)) // it fails between pages
		return slices.ContainsFunc(texts, isShown)
	})
}

func (b *browser) logIn(base string) {
	b.t.Helper()
	b.open(base + "/")
	b.inspect("login")
	b.fill("[name=password]", adminPassword)
	b.press("Log in")
}

func (b *browser) disableScripts() {
	b.t.Helper()
	if _, err := chromedp.Call(b.tab, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true}); err != nil {
		b.t.Fatal(err)
	}
}

// inspect checks that the page fits a phone and a desktop, and that every control has a name.
func (b *browser) inspect(name string) {
	b.t.Helper()
	const nameless = `[...document.querySelectorAll("input:not([type=hidden], [hidden]), select, textarea, button, svg")]
		.filter(e => !e.labels?.length && !e.ariaLabel && !(e.tagName == "BUTTON" && e.textContent.trim())).map(e => e.outerHTML)`
	if controls := inBrowser(b, chromedp.Evaluate[[]string](nameless)); len(controls) > 0 {
		b.t.Errorf("on the page %s, these have no label: %.300q", name, controls)
	}
	for _, width := range []int64{360, 1200} {
		inBrowser(b, chromedp.EmulateViewport(width, 720))
		if needed := inBrowser(b, chromedp.Evaluate[int64]("document.documentElement.scrollWidth")); needed > width {
			b.t.Errorf("the page %s is %d pixels wide on a screen of %d", name, needed, width)
		}
		if *screenshots != "" {
			b.photograph(fmt.Sprintf("%s-%d", name, width))
		}
	}
}

func (b *browser) photograph(name string) {
	b.t.Helper()
	for _, scheme := range []string{"dark", "light"} {
		media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}
		_, err := chromedp.Call(b.tab, emulation.SetEmulatedMedia, media)
		if err == nil {
			if err = os.MkdirAll(*screenshots, 0o755); err == nil {
				err = os.WriteFile(filepath.Join(*screenshots, name+"-"+scheme+".png"), inBrowser(b, chromedp.FullScreenshot(100)), 0o644)
			}
		}
		if err != nil {
			b.t.Fatal(err)
		}
	}
}
