package faults

import (
	"syscall"
	"testing"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

func TestCancelAllNeedsNoHub(t *testing.T) {
	t.Parallel()
	for _, hubIs := range []string{"well", "dead", "hung", "hung, then killed"} {
		t.Run(hubIs, func(t *testing.T) {
			t.Parallel()
			p := product.New(t, "limits: {concurrency: 1}\nrecovery: {error: retry, backoff: 0}")
			earlier := p.Shell("echo earlier")
			tr := plant(p)
			queued := []string{p.Shell("echo ran >> runs"), p.Shell("echo ran >> runs")}
			hub := mustLook(p, p.Status().PID)
			t.Cleanup(func() { hub.signal(syscall.SIGCONT) })
			switch hubIs {
			case "dead":
				hub.kill(p)
			case "hung", "hung, then killed":
				hub.signal(syscall.SIGSTOP)
			}

			began := time.Now()
			product.Contains(t, p.Run("cancel", "--all"), "Stopped 1 running task.")
			tr.expectEnded(began)

			// A hung hub finds this beside whatever the stop left in its socket.
			later := startClient(p, "delegate", "-w", "shell", "--wait", "sleep 0.3; echo unaffected")
			switch hubIs {
			case "hung":
				later.awaitConnection(p)
				hub.signal(syscall.SIGCONT)
			case "hung, then killed":
				hub.kill(p)
			}
			product.Contains(t, later.finish(p), "unaffected")
			p.Expect(earlier, api.Done, "earlier")
			p.Expect(tr.id, api.Cancelled, "planted")
			for _, id := range queued {
				if task := p.Expect(id, api.Cancelled, ""); task.Attempts != 0 {
					t.Errorf("a queued task was started: %+v", task)
				}
			}
			expectFile(p, "runs", "ran\n")
		})
	}
}

func TestCancelAllIgnoresMistakesInTheConfiguration(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"AGENT.yaml", "AGENT.yml"} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			p := product.New(t, "")
			id := p.Shell("echo > began; sleep 600")
			p.AwaitFile("began")
			p.KillHub()
			p.Write(file, "limits: [")
			product.Contains(t, p.Run("cancel", "--all"), "Stopped 1 running task.")
			expectNoWorkers(p)
			p.Sh("rm -f AGENT.yml; : > AGENT.yaml")
			p.Expect(id, api.Cancelled, "")
		})
	}
}

func TestCancelAllSweepsUpAfterAKilledShim(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	id := p.Shell("setsid sleep 600 & echo $PPID > shim.pid; wait")
	shim := announced(p, "shim.pid")
	p.KillHub()
	shim.kill(p)
	p.Run("cancel", "--all")
	expectNoWorkers(p)
	p.Expect(id, api.Cancelled, "")
}

func TestCancelAllStopsARetryThatIsBackingOff(t *testing.T) {
	t.Parallel()
	p := product.New(t, "recovery: {error: retry, backoff: 5m}")
	id := p.Shell("exit 1")
	product.Eventually(t, "the back-off", func() bool { task := p.Task(id); return task.Attempts == 1 && task.State == api.Queued })
	product.Contains(t, p.Task(id).Held, "automatic retry 1 of 3")
	p.KillHub()
	p.Run("cancel", "--all")
	if task := p.Expect(id, api.Cancelled, ""); task.Attempts != 1 {
		t.Errorf("it ran again: %+v", task)
	}
}
