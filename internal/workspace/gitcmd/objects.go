package gitcmd

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"

	"oyakata/internal/phrase"
)

// Objects reads any number of a repository's objects through one git, which starts with the first
// question. It is safe for concurrent use.
type Objects struct {
	git Git
	ctx context.Context

	mu      sync.Mutex
	cmd     *exec.Cmd
	queries io.WriteCloser
	answers *bufio.Reader
}

// Object describes one object. The zero value is one that does not exist.
type Object struct {
	ID   string
	Type string // blob, tree or commit
	Size int64
}

// Objects returns a reader that works until ctx ends. The caller closes it.
func (g Git) Objects(ctx context.Context) *Objects { return &Objects{git: g, ctx: ctx} }

// Find describes the object with a name such as ID or TREE:PATH.
func (o *Objects) Find(name string) (Object, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.ask("info", name)
}

// Read gives use the content of a blob, as a stream. If there is no such blob, it does not call use.
func (o *Objects) Read(name string, use func(io.Reader) error) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	object, err := o.ask("contents", name)
	if object.ID == "" {
		return err
	}
	content := &io.LimitedReader{R: o.answers, N: object.Size}
	if object.Type == "blob" {
		err = use(content)
	}
	_, skipErr := io.CopyN(io.Discard, o.answers, content.N+1) // a line break follows the content
	return errors.Join(err, skipErr)
}

// Text returns a blob, or "" if there is none. ok is false if it is binary, or larger than limit.
func (o *Objects) Text(name string, limit int64) (content string, ok bool, err error) {
	object, err := o.Find(name)
	if err != nil || object.Size > limit {
		return "", false, err
	}
	var all strings.Builder
	err = o.Read(name, func(r io.Reader) error {
		_, err := io.Copy(&all, r)
		return err
	})
	return all.String(), !strings.Contains(all.String(), "\x00"), err
}

func (o *Objects) ask(command, name string) (object Object, err error) {
	if o.cmd == nil {
		if err := o.start(); err != nil {
			return object, err
		}
	}
	_, err = io.WriteString(o.queries, command+" "+name+"\x00")
	var line string
	if err == nil {
		line, err = o.answers.ReadString('\n')
	}
	if err != nil {
		return object, errors.Join(o.ctx.Err(), phrase.Errorf("git cat-file has ended: %w", err))
	}
	// The answer for a missing object repeats its name, which may hold line breaks.
	if strings.HasPrefix(name+" missing\n", line) {
		_, err = o.answers.Discard(len(name+" missing\n") - len(line))
		return object, err
	}
	if strings.HasSuffix(line, " submodule\n") {
		return object, nil
	}
	if _, err := fmt.Sscanf(line, "%s %s %d", &object.ID, &object.Type, &object.Size); err != nil {
		return Object{}, phrase.Errorf("git cat-file printed %q", line)
	}
	return object, nil
}

func (o *Objects) start() error {
	cmd := o.git.Command(o.ctx, "cat-file", "--batch-command", "-z")
	queries, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	answers, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	o.cmd, o.queries, o.answers = cmd, queries, bufio.NewReaderSize(answers, 64<<10)
	return nil
}

// Close ends git. A later question starts another.
func (o *Objects) Close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.cmd != nil {
		_ = o.cmd.Process.Kill() // it only reads
		_ = o.cmd.Wait()
		o.cmd = nil
	}
}
