// Package hermes is the research agent: it searches the web or local documents, and writes a report
// whose quotations are checked by code. It runs as a command, and as a worker.
package hermes

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"oyakata/internal/api"
	"oyakata/workers/hermes/internal/command"
	"oyakata/workers/hermes/internal/extract"
	"oyakata/workers/hermes/internal/home"
	"oyakata/workers/hermes/internal/local"
	"oyakata/workers/hermes/internal/research"
)

// parseCommand is the hidden command of the process that parses pages.
const parseCommand = "__parse"

// Main runs the hermes command, and returns its exit code. self is the arguments with which this
// program reaches Main, and name is what the user types for it.
func Main(name string, self, args []string) int {
	if len(args) > 0 && args[0] == parseCommand {
		return extract.Serve(args[1:])
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process
	return command.Main(ctx, name, args, os.Environ(), os.Stdin, os.Stdout, os.Stderr, engine{self})
}

// engine connects the command line to package research. self is as for Main.
type engine struct{ self []string }

func (e engine) options(h home.Home, env []string) research.Options {
	program, err := os.Executable()
	if err != nil {
		program = os.Args[0]
	}
	return research.Options{Env: env, Cache: h.Cache(), Bounds: local.Bounds{Own: string(h)}, Parser: slices.Concat([]string{program}, e.self, []string{parseCommand})}
}

func (e engine) Research(ctx context.Context, h home.Home, run *home.Run, env []string, progress func(string)) (home.Outcome, error) {
	o := e.options(h, env)
	o.Progress = func(line string, _ api.Usage) { progress(line) }
	return research.Run(ctx, run, o)
}

func (engine) Verify(report, dir string) (v command.Verdict, err error) {
	v.Quotes, v.Found, v.Problems, err = research.Verify(report, dir)
	return v, err
}
