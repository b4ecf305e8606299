// Package browser drives a headless Chromium as a person would: by what is on the page.
package browser

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

const timeout = 40 * time.Second

// Page is one tab, in a browser with a profile of its own. The test fails if a script throws, or the
// content security policy is violated.
type Page struct {
	t   testing.TB
	ctx context.Context

	mu       sync.Mutex
	requests []string
	frames   []string
	received int64
}

// New starts a browser, which lasts until the test ends.
func New(t testing.TB) *Page {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal("these tests need chromium on the PATH")
	}
	home, err := os.MkdirTemp("", "browser")
	if err != nil {
		t.Fatal(err)
	}
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path), chromedp.Headless, chromedp.UserDataDir(home), chromedp.NoInheritEnv, chromedp.Env("HOME="+home, "PATH=/usr/bin:/bin"),
		chromedp.StartTimeout(2 * time.Minute), chromedp.WindowSize(1280, 900),
	}
	for flag := range strings.FieldsSeq("disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync hide-scrollbars") {
		options = append(options, chromedp.Flag(flag, true))
	}
	p := &Page{t: t}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, release := chromedp.NewContext(allocator, chromedp.WithListener(p.observe))
	t.Cleanup(func() { release(); stop(); _ = os.RemoveAll(home) })
	p.ctx = ctx
	if chromedp.Do(ctx) != nil {
		t.Fatal("chromium did not start")
	}
	return p
}

// NewTab opens another tab in the same browser, which lasts until the test ends.
func (p *Page) NewTab() *Page {
	p.t.Helper()
	tab := &Page{t: p.t}
	ctx, release := chromedp.NewContext(p.ctx, chromedp.WithListener(tab.observe))
	p.t.Cleanup(release)
	tab.ctx = ctx
	if err := chromedp.Do(ctx); err != nil {
		p.t.Fatal(err)
	}
	return tab
}

func (p *Page) observe(event any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		p.requests = append(p.requests, e.Request.URL)
	case *network.EventWebSocketFrameReceived:
		p.frames = append(p.frames, string(e.Response.PayloadData))
	case *network.EventDataReceived:
		p.received += e.DataLength
	case *runtime.EventExceptionThrown:
		p.t.Errorf("the page threw: %v", e.ExceptionDetails)
	case *log.EventEntryAdded:
		if strings.Contains(e.Entry.Text, "Content Security Policy") {
			p.t.Errorf("%s", e.Entry.Text)
		}
	}
}

// Traffic returns the addresses asked for, the WebSocket frames received, and the bytes of all responses.
func (p *Page) Traffic() (requests, frames []string, received int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return append([]string{}, p.requests...), append([]string{}, p.frames...), p.received
}

func try[T any](p *Page, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(p.ctx, timeout)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func run[T any](p *Page, action chromedp.Action[T]) T {
	p.t.Helper()
	v, err := try(p, action)
	if err != nil {
		p.t.Fatal(err)
	}
	return v
}

// holds reports whether an expression is truthy. If one document is giving way to another, it asks the next.
func (p *Page) holds(expression string) bool {
	p.t.Helper()
	for deadline := time.Now().Add(timeout); ; time.Sleep(15 * time.Millisecond) {
		truthy, err := try(p, chromedp.Evaluate[bool]("!!("+expression+")"))
		if err == nil {
			return truthy
		}
		if _, between := errors.AsType[*cdproto.Error](err); !between || time.Now().After(deadline) {
			p.t.Fatal(err)
		}
	}
}

// Eval returns the value of an expression, once it has settled.
func Eval[T any](p *Page, expression string) T {
	p.t.Helper()
	return run(p, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// Open loads an address.
func (p *Page) Open(address string) { p.t.Helper(); run(p, chromedp.Navigate(address)) }

// Until waits for an expression to be truthy.
func (p *Page) Until(expression string) {
	p.t.Helper()
	for deadline := time.Now().Add(timeout); !p.holds(expression); time.Sleep(15 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("timed out waiting for %s on:\n%.3000s", expression, Eval[string](p, "document.body.innerText"))
		}
	}
}

func quote(s string) string {
	data, _ := json.Marshal(s)
	return string(data)
}

// See waits until the elements that a selector finds show a text.
func (p *Page) See(selector, text string) {
	p.t.Helper()
	p.Until(fmt.Sprintf("[...document.querySelectorAll(%s)].some(e => e.innerText.includes(%s))", quote(selector), quote(text)))
}

// InView is See for an element whose middle is on the screen, and neither scrolled away nor covered.
func (p *Page) InView(selector, text string) {
	p.t.Helper()
	p.Until(fmt.Sprintf(`[...document.querySelectorAll(%s)].some(e => { const r = e.getBoundingClientRect()
		return e.innerText.includes(%s) && e.contains(document.elementFromPoint(r.x + r.width/2, r.y + r.height/2)) })`, quote(selector), quote(text)))
}

// aim is a function of a control that returns its middle, and lets the next click through only if it lands there.
const aim = `(e => {
	window.aiming?.abort()
	window.aiming = new AbortController()
	window.missed = true
	for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"]) addEventListener(type, event => {
		if (!e?.contains(event.target)) return event.preventDefault(), event.stopImmediatePropagation()
		if (type == "click") missed = false, aiming.abort()
	}, {capture: true, signal: aiming.signal})
	e?.scrollIntoView({block: "nearest"})
	const r = e?.getBoundingClientRect()
	return r ? [r.x + r.width/2, r.y + r.height/2] : [0, 0]
})`

// Click clicks, with the mouse, the control that has a name: in the open dialog, if there is one.
// A live page may move the control from under the mouse, and then it aims again.
func (p *Page) Click(name string) {
	p.t.Helper()
	control := fmt.Sprintf(`[...(document.querySelector("dialog[open]") ?? document).querySelectorAll("button, a, input, textarea, summary")]
		.find(e => [e.ariaLabel, e.ariaDescription, e.placeholder, e.labels?.[0]?.firstChild?.textContent, e.labels?.[0]?.innerText,
			e.innerText, e.matches("button") ? e.querySelector("strong")?.innerText : null].some(n => n?.trim() == %s))`, quote(name))
	for deadline := time.Now().Add(timeout); time.Now().Before(deadline); time.Sleep(15 * time.Millisecond) {
		p.Until(control)
		at := Eval[[2]float64](p, aim+"("+control+")")
		run(p, chromedp.MouseClickXY(at[0], at[1]))
		if !p.holds("window.missed") {
			return
		}
	}
	p.t.Fatalf("%q is covered, disabled or never still", name)
}

// Fill clicks a field and enters text, as an input method does.
func (p *Page) Fill(name, text string) {
	p.t.Helper()
	p.Click(name)
	p.Enter(text)
}

// Compose shows text in the focused field as a conversion that is under way.
func (p *Page) Compose(text string) {
	p.t.Helper()
	if _, err := chromedp.Call(p.ctx, input.ImeSetComposition, input.ImeSetCompositionParams{Text: text}); err != nil {
		p.t.Fatal(err)
	}
}

// PressDuringComposition presses the Enter that ends a conversion, with Ctrl or without.
func (p *Page) PressDuringComposition(ctrl bool) {
	p.t.Helper()
	key := input.DispatchKeyEventParams{Type: "rawKeyDown", Key: "Enter", Code: "Enter", WindowsVirtualKeyCode: 229}
	if ctrl {
		key.Modifiers = 2
	}
	if _, err := chromedp.Call(p.ctx, input.DispatchKeyEvent, key); err != nil {
		p.t.Fatal(err)
	}
}

// SetTimeZone puts the browser in a zone such as Asia/Tokyo.
func (p *Page) SetTimeZone(zone string) {
	p.t.Helper()
	if _, err := chromedp.Call(p.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: zone}); err != nil {
		p.t.Fatal(err)
	}
}

// Enter puts text in the focused field, in place of any conversion that is under way.
func (p *Page) Enter(text string) {
	p.t.Helper()
	if _, err := chromedp.Call(p.ctx, input.InsertText, input.InsertTextParams{Text: text}); err != nil {
		p.t.Fatal(err)
	}
}

// Wheel turns the mouse's wheel over an element, by pixels downwards.
func (p *Page) Wheel(selector string, by float64) {
	p.t.Helper()
	at := Eval[[2]float64](p, fmt.Sprintf("(r => [r.x + 20, r.y + 20])(document.querySelector(%s).getBoundingClientRect())", quote(selector)))
	const sideways = 0.01 // Chromium wants both, and a zero is left out
	if _, err := chromedp.Call(p.ctx, input.DispatchMouseEvent, input.DispatchMouseEventParams{Type: "mouseWheel", X: at[0], Y: at[1], DeltaX: sideways, DeltaY: by}); err != nil {
		p.t.Fatal(err)
	}
}

// Press types keys, such as "\t" and "\r".
func (p *Page) Press(keys string) { p.t.Helper(); run(p, chromedp.KeyEvent(keys)) }

// Resize sets the size of the page.
func (p *Page) Resize(width, height int64) {
	p.t.Helper()
	run(p, chromedp.EmulateViewport(width, height))
}

// Screenshot writes what is on the screen as a PNG file.
func (p *Page) Screenshot(path string) {
	p.t.Helper()
	if err := os.WriteFile(path, run(p, chromedp.CaptureScreenshot()), 0o644); err != nil {
		p.t.Fatal(err)
	}
}
