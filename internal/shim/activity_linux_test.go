package shim

import (
	"fmt"
	"net"
	"testing"
	"time"
)

// trickle serves one connection, with a byte every tenth of a second for five seconds, and returns its port.
func trickle(t *testing.T) int {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		connection, err := listener.Accept()
		if err != nil {
			return
		}
		defer func() { _ = connection.Close() }()
		for range 50 {
			_, _ = connection.Write([]byte{'.'})
			time.Sleep(100 * time.Millisecond)
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

func TestOnlyATreeThatShowsNoSignOfWorkHasStalled(t *testing.T) {
	for name, text := range map[string]string{
		"idle":     "sleep 60",
		"printing": "bash -c 'mkfifo never; for i in {1..50}; do echo; read -t 0.1 <> never; done; true'",
		"busy":     "timeout 5 sh -c 'while :; do :; done'; true",
		"starting": "for i in $(seq 25); do sleep 0.2; done",
		"reading":  fmt.Sprintf("bash -c 'read -r _ < /dev/tcp/127.0.0.1/%d; true'", trickle(t)),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spec := script(t.TempDir(), text)
			spec.Limits.Stall = 3 * time.Second
			exit, err := run(t.Context(), permitted(t), spec)
			if err != nil || succeeded(exit) == (name == "idle") || (exit.Stop == StopStalled) != (name == "idle") {
				t.Errorf("got %+v, %v", exit, err)
			}
		})
	}
}
