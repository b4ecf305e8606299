package shim

import (
	"encoding/gob"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"oyakata/internal/phrase"
	"oyakata/internal/runlog"
)

// canBeShim says that this program has called RunIfAsked. One that has not would take a shim's argument
// for its own, and a test binary would run its tests again without end.
var canBeShim atomic.Bool

// RunIfAsked serves as a shim and exits, if this process was started as one. Otherwise it returns. A
// program that uses a Launcher must call it before all else.
func RunIfAsked() {
	canBeShim.Store(true)
	if len(os.Args) == 2 && os.Args[1] == argument {
		// During package initialisation this goroutine is tied to a thread, which makes it slow to wake.
		go func() { os.Exit(serve()) }()
		select {}
	}
}

// serve is the shim's main; child.go gives the protocol.
func serve() int {
	// Caught rather than ignored: the worker would inherit an ignored signal.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE)
	signals, caught := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(caught, syscall.SIGTERM, syscall.SIGINT, syscall.SIGQUIT)
	var busy sync.Mutex
	go func() { // a signal ends the run, if there is one, and then the shim
		signals <- <-caught
		busy.Lock()
		os.Exit(0)
	}()
	becomeShim()
	BootID() // read now, while no run is waiting

	specs := gob.NewDecoder(os.Stdin)
	streams := openStreams() // now, while no run is waiting
	for {
		var spec Spec
		for spec.Dir == "" { // spawn sends an empty Spec first
			if err := specs.Decode(&spec); err != nil {
				return 0 // dismissed, or its hub has gone
			}
		}
		busy.Lock()
		clean := serveRun(spec, streams, signals)
		if !clean || !reusable || len(signals) > 0 {
			return 0
		}
		busy.Unlock()
		streams = openStreams() // before the reply, so that a free shim is a ready one
		fmt.Print(replyFree)
	}
}

// serveRun claims, supervises and records one run. It reports whether the run ended by itself and left
// nothing behind, so that this process can take another.
func serveRun(spec Spec, streams streams, signals <-chan os.Signal) (clean bool) {
	c, err := claim(spec.Dir)
	if err != nil {
		if !claimedByOther(err) { // losing the race for a run is no error
			fmt.Println(strings.ReplaceAll(err.Error(), "\n", " "))
		}
		return false
	}
	log := runlog.Begin(spec.Dir, spec.Limits.LogSize)
	exit := supervise(spec, streams, c, log, signals, func() { fmt.Print(replyClaimed) })
	for _, path := range spec.Remove {
		_ = os.Remove(path)
	}
	exit.Finished = time.Now()
	if exit.Stop == "" && !c.intact() {
		exit.Stop, exit.Detail = StopLost, phrase.RunRecordsGone.With()
	}
	clean = log.Flush() == nil && exit.Stop == "" && exit.Error == ""
	exit.Output = log.End()
	if clean {
		c.announceDraft(exit)
	}
	if err := log.Close(); err != nil && exit.Error == "" {
		exit.Error = "its output could not be saved: " + err.Error()
	}
	return c.finish(exit) == nil && clean
}
