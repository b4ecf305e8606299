package command_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"unicode/utf16"

	"oyakata/workers/hermes/internal/command"
	"oyakata/workers/hermes/internal/home"
)

// rig is a user's folder, and an engine that notes what it is given.
type rig struct {
	*testing.T
	user, stdin string
	env         []string
	during      func(context.Context, *home.Run) error
	verdict     command.Verdict

	mu       sync.Mutex
	settings home.Settings
	prompt   string
	seenEnv  []string
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	user := t.TempDir()
	return &rig{T: t, user: user, env: []string{"HOME=" + user, "USERPROFILE=" + user}}
}

func englishRig(t *testing.T) *rig {
	r := newRig(t)
	r.write("config.yaml", "language: en\n")
	return r
}

func (r *rig) Research(ctx context.Context, _ home.Home, run *home.Run, env []string, progress func(string)) (home.Outcome, error) {
	r.mu.Lock()
	r.settings, r.prompt, r.seenEnv = run.Settings, run.Prompt, env
	r.mu.Unlock()
	progress("searching \x1b[2Jthe web")
	if r.during != nil {
		if err := r.during(ctx, run); err != nil {
			return home.Outcome{}, err
		}
	}
	return home.Outcome{Report: "# " + run.Prompt + "\n", Loops: 2, Sources: 13, Quotes: 5, QuotesFound: 4}, nil
}

func (r *rig) Verify(report, dir string) (command.Verdict, error) {
	r.prompt = report
	_, err := os.Stat(dir)
	return r.verdict, err
}

// buffer can be read while a command writes to it, and signals each write.
type buffer struct {
	mu    sync.Mutex
	data  bytes.Buffer
	wrote chan struct{}
}

func newBuffer() *buffer { return &buffer{wrote: make(chan struct{}, 1)} }

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	select {
	case b.wrote <- struct{}{}:
	default:
	}
	return b.data.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.String()
}

type job struct {
	out, errOut *buffer
	cancel      context.CancelFunc
	done        chan struct{}
	code        int
}

func (r *rig) start(args ...string) *job {
	ctx, cancel := context.WithCancel(r.Context())
	j := &job{out: newBuffer(), errOut: newBuffer(), cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(j.done)
		j.code = command.Main(ctx, "hermes", args, r.env, strings.NewReader(r.stdin), j.out, j.errOut, r)
	}()
	r.Cleanup(func() { j.wait() })
	return j
}

func (j *job) wait() int {
	<-j.done
	return j.code
}

func (r *rig) await(j *job, want string) {
	r.Helper()
	for !strings.Contains(j.out.String(), want) {
		select {
		case <-j.out.wrote:
		case <-j.done:
			r.has(j.out.String(), want)
		}
	}
}

func (r *rig) run(code int, args ...string) (out, errOut string) {
	r.Helper()
	j := r.start(args...)
	if got := j.wait(); got != code {
		r.Fatalf("%q exited %d, want %d\n%s%s", args, got, code, j.out, j.errOut)
	}
	return j.out.String(), j.errOut.String()
}

func (r *rig) ok(args ...string) string {
	r.Helper()
	out, _ := r.run(0, args...)
	return out
}

func (r *rig) stderr(code int, args ...string) string {
	r.Helper()
	_, errOut := r.run(code, args...)
	return errOut
}

// id runs a command that makes a task or a run, and returns its id.
func (r *rig) id(code int, args ...string) string {
	r.Helper()
	out, _ := r.run(code, append(args, "--json")...)
	return decode[home.Meta](r, out).ID
}

func decode[T any](r *rig, s string) (v T) {
	r.Helper()
	if err := json.Unmarshal([]byte(s), &v); err != nil {
		r.Fatalf("%v in %q", err, s)
	}
	return v
}

func (r *rig) path(name string) string { return filepath.Join(r.user, ".hermes", name) }

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) write(name, content string) {
	r.Helper()
	r.must(os.MkdirAll(filepath.Dir(r.path(name)), 0o700))
	r.must(os.WriteFile(r.path(name), []byte(content), 0o600))
}

func (r *rig) read(name string) string {
	r.Helper()
	raw, err := os.ReadFile(r.path(name))
	r.must(err)
	return string(raw)
}

func (r *rig) files(pattern string) []string {
	names, err := filepath.Glob(r.path(pattern))
	r.must(err)
	return names
}

func (r *rig) has(got string, wants ...string) {
	r.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			r.Fatalf("missing %q in:\n%s", want, got)
		}
	}
}

func (r *rig) lacks(got string, unwanted ...string) {
	r.Helper()
	for _, s := range unwanted {
		if strings.Contains(got, s) {
			r.Fatalf("unexpected %q in:\n%s", s, got)
		}
	}
}

func equal[T comparable](r *rig, got, want T) {
	r.Helper()
	if got != want {
		r.Fatalf("got %v, want %v", got, want)
	}
}

// encodings returns a text as editors and PowerShell save it.
func encodings(s string) map[string]string {
	crlf := strings.ReplaceAll(s, "\n", "\r\n")
	wide := func(order binary.ByteOrder) string {
		raw, _ := binary.Append(nil, order, utf16.Encode([]rune("\ufeff"+crlf)))
		return string(raw)
	}
	return map[string]string{"plain": s, "bom": "\ufeff" + s, "crlf": crlf, "utf16le": wide(binary.LittleEndian), "utf16be": wide(binary.BigEndian)}
}
