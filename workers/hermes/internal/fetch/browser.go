package fetch

import (
	"context"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/chromedp/chromedp"

	"oyakata/internal/environ"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

const (
	startTimeout        = 45 * time.Second
	profilePrefix       = "hermes-browser-"
	abandonedProfileAge = 48 * time.Hour

	// noBypass makes the browser use its proxy for loopback addresses too, which by default it does not.
	noBypass = "<-loopback>"
)

// launcher starts the browser when it is first needed, and again if it dies.
type launcher struct {
	path  string
	env   []string
	agent string
	log   *slog.Logger

	lock    semaphore
	current *browser
	failed  error // a browser that cannot start is not tried for every page
}

// browser is a running browser. Its own traffic goes to a relay that refuses everything; each tab
// has a relay of its own.
type browser struct {
	ctx     context.Context
	stop    func()
	dir     string
	cmd     *exec.Cmd
	denyAll *relay
}

func (l *launcher) get(ctx context.Context) (*browser, error) {
	if err := l.lock.acquire(ctx); err != nil {
		return nil, err
	}
	defer l.lock.release()
	if l.current != nil && l.current.ctx.Err() != nil {
		l.log.Warn("the browser has died; starting another")
		l.closeLocked()
	}
	if l.current != nil || l.failed != nil {
		return l.current, l.failed
	}
	l.current = &browser{stop: func() {}}
	err := l.start(ctx, l.current)
	if err != nil {
		l.closeLocked()
		if ctx.Err() == nil {
			l.failed = err
		}
	}
	return l.current, err
}

func (l *launcher) start(ctx context.Context, b *browser) error {
	path, err := findBrowser(l.path, l.env)
	if err != nil {
		return err
	}
	removeAbandonedProfiles()
	if b.dir, err = os.MkdirTemp("", profilePrefix); err != nil {
		return phrase.Errorf("make the browser's profile: %w", err)
	}
	if b.denyAll, err = startRelay(nil, "", l.log); err != nil {
		return phrase.Errorf("start the browser's proxy: %w", err)
	}
	alive, kill := context.WithCancel(context.Background())
	allocator, wait := chromedp.NewExecAllocator(alive, l.options(path, b)...)
	quiet := func(string, ...any) {} // chromedp would write to standard error
	var release func()
	b.ctx, release = chromedp.NewContext(allocator, chromedp.WithLogf(quiet), chromedp.WithErrorf(quiet))
	b.stop = func() {
		kill()
		release()
		wait()
	}

	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, phrase.Errorf("no answer within %s", text.Span(startTimeout)))
	defer cancel()
	defer context.AfterFunc(ctx, kill)()
	if err := chromedp.Do(b.ctx); err != nil {
		return phrase.Errorf("%s did not start (set browser.path to another browser, or browser.mode to off): %s",
			path, text.Line(text.Clip(causeOr(ctx, err).Error(), 600), 700))
	}
	l.log.Info("started the browser", "path", path)
	return nil
}

// options returns the browser's command line. chromedp adds --no-sandbox itself, for root alone. The browser
// is driven over a pipe, so it opens no debugging port and exits when Hermes does.
func (l *launcher) options(path string, b *browser) []chromedp.ExecAllocatorOption {
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path), chromedp.StartTimeout(startTimeout), chromedp.Headless,
		chromedp.NoInheritEnv, chromedp.Env(browserEnv(l.env, b.dir)...),
		chromedp.UserDataDir(filepath.Join(b.dir, "profile")), chromedp.UserAgent(l.agent),
		chromedp.ProxyServer(b.denyAll.url), chromedp.Flag("proxy-bypass-list", noBypass),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.ModifyCmdFunc(func(cmd *exec.Cmd) {
			b.cmd = cmd
			killWithParent(cmd)
		}),
	}
	for flag := range strings.FieldsSeq(`
		no-first-run no-default-browser-check disable-gpu disable-quic disable-dev-shm-usage
		disable-background-networking disable-component-update disable-sync disable-extensions
		disable-component-extensions-with-background-pages disable-default-apps disable-breakpad
		disable-domain-reliability disable-client-side-phishing-detection no-pings metrics-recording-only
		disable-background-timer-throttling disable-backgrounding-occluded-windows disable-renderer-backgrounding
		password-store=basic use-mock-keychain deny-permission-prompts block-new-web-contents
		blink-settings=imagesEnabled=false disable-remote-fonts autoplay-policy=user-gesture-required
		webrtc-ip-handling-policy=disable_non_proxied_udp force-webrtc-ip-handling-policy=disable_non_proxied_udp
		disable-features=Translate,MediaRouter,OptimizationHints,AutofillServerCommunication,NetworkTimeServiceQuerying,WebRtcHideLocalIpsWithMdns,HttpsUpgrades,Prerender2`) {
		if name, value, ok := strings.Cut(flag, "="); ok {
			options = append(options, chromedp.Flag(name, value))
		} else {
			options = append(options, chromedp.Flag(name, true))
		}
	}
	return options
}

// browserEnv returns the browser's environment. It has none of the user's keys, and makes the browser write
// only inside dir.
func browserEnv(env []string, dir string) []string {
	vars := []string{"HOME=" + dir, "TMPDIR=" + dir, "TEMP=" + dir, "TMP=" + dir}
	if environ.Get(env, "PATH") == "" && runtime.GOOS != "windows" {
		vars = append(vars, "PATH=/usr/bin:/bin") // distributions start the browser by a script
	}
	for _, name := range []string{"PATH", "LANG", "TZ", "SystemRoot", "SystemDrive", "windir", "ProgramFiles", "ProgramFiles(x86)", "LocalAppData", "UserProfile"} {
		if value := environ.Get(env, name); value != "" {
			vars = append(vars, name+"="+value)
		}
	}
	return vars
}

func (l *launcher) close() {
	l.lock <- struct{}{}
	defer l.lock.release()
	l.closeLocked()
}

func (l *launcher) closeLocked() {
	b := l.current
	if b == nil {
		return
	}
	l.current = nil
	b.stop()
	if b.cmd != nil && b.cmd.Process != nil {
		killChildren(b.cmd.Process.Pid, b.dir)
	}
	if b.denyAll != nil {
		b.denyAll.close()
	}
	var err error
	for range 50 { // a child that is still exiting may hold a file
		if err = os.RemoveAll(b.dir); err == nil {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
	l.log.Warn("cannot remove the browser's profile", "error", err)
}

// removeAbandonedProfiles clears up after runs that were killed.
func removeAbandonedProfiles() {
	dirs, _ := filepath.Glob(filepath.Join(os.TempDir(), profilePrefix+"[0-9]*"))
	for _, dir := range dirs {
		if info, err := os.Lstat(dir); err == nil && info.IsDir() && time.Since(info.ModTime()) > abandonedProfileAge {
			_ = os.RemoveAll(dir)
		}
	}
}
