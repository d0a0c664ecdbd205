package browser

import (
	"context"
	_ "embed"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/weir/weir/internal/testenv"
)

var screenshots = flag.String("screenshots", "", "a `folder` to save screenshots in")

// A tab is the one page of a fresh Chromium.
type tab struct {
	t   *testing.T
	ctx context.Context

	mu                   sync.Mutex
	requests, violations []string
}

func newTab(t *testing.T) *tab {
	t.Helper()
	path := testenv.Program(t, "chromium")
	// With no UserDataDir, chromedp makes a fresh one and removes it afterwards.
	opts := []chromedp.ExecAllocatorOption{chromedp.ExecPath(path), chromedp.Flag("no-sandbox", os.Geteuid() == 0)}
	for _, name := range []string{
		"headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking",
		"disable-component-update", "disable-sync", "disable-dev-shm-usage", "hide-scrollbars",
		"ignore-certificate-errors",
	} {
		opts = append(opts, chromedp.Flag(name, true))
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, opts...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)

	b := &tab{t: t, ctx: ctx}
	b.check(chromedp.Listen(ctx, b.note))
	return b
}

func (b *tab) note(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if !strings.HasPrefix(e.Request.URL, "data:") {
			b.requests = append(b.requests, e.Request.URL)
		}
	case *log.EventEntryAdded:
		if e.Entry.Source == "security" {
			b.violations = append(b.violations, e.Entry.Text)
		}
	}
}

// wantOnly fails if the tab asked for anything but the page and its views, or broke a security policy.
func (b *tab) wantOnly(page string) {
	b.t.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	isOther := func(url string) bool { return url != page && !strings.HasPrefix(url, page+"?") }
	if len(b.requests) == 0 || slices.ContainsFunc(b.requests, isOther) || len(b.violations) > 0 {
		b.t.Errorf("requests %q, want only %s; violations %q", b.requests, page, b.violations)
	}
	b.requests, b.violations = nil, nil
}

func (b *tab) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func run[T any](b *tab, action chromedp.Action[T]) T {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, action)
	b.check(err)
	return result
}

// load takes steps that lead to a page with the given status.
func (b *tab) load(status int64, steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	res, err := chromedp.RunResponse(b.ctx, steps...)
	if b.check(err); res.Status != status {
		b.t.Fatalf("%s: status %d, want %d", res.URL, res.Status, status)
	}
}

func (b *tab) wantText(selector string, parts ...string) {
	b.t.Helper()
	got := run(b, chromedp.Evaluate[string](fmt.Sprintf("document.querySelector(%q)?.innerText ?? ''", selector)))
	for _, part := range parts {
		if !strings.Contains(got, part) {
			b.t.Errorf("no %q in %s: %q", part, selector, got)
		}
	}
}

func click(selector chromedp.CSS) chromedp.Action[chromedp.Void] { return chromedp.Click(selector) }

//go:embed testdata/audit.js
var audit string

// wantReadable audits the present page on each screen, in each colour scheme.
func (b *tab) wantReadable(name string) {
	b.t.Helper()
	background := map[string]string{}
	for _, screen := range []struct {
		name          string
		width, height int64
		opts          []chromedp.EmulateViewportOption
	}{
		{"phone", 320, 640, []chromedp.EmulateViewportOption{chromedp.EmulateMobile}},
		{"desktop", 1200, 700, nil},
	} {
		for _, scheme := range []string{"dark", "light"} {
			run(b, chromedp.EmulateViewport(screen.width, screen.height, screen.opts...))
			_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
			})
			b.check(err)
			view := name + "-" + screen.name + "-" + scheme
			for _, fault := range run(b, chromedp.Evaluate[[]string](fmt.Sprintf("(%s)(%d)", audit, screen.width))) {
				b.t.Errorf("%s: %s", view, fault)
			}
			background[scheme] = run(b, chromedp.Evaluate[string]("getComputedStyle(document.body).backgroundColor"))
			if *screenshots != "" {
				b.check(os.MkdirAll(*screenshots, 0o755))
				b.check(os.WriteFile(filepath.Join(*screenshots, view+".png"), run(b, chromedp.FullScreenshot(100)), 0o644))
			}
		}
	}
	if background["light"] == background["dark"] {
		b.t.Errorf("%s has one background in both schemes: %v", name, background)
	}
}
