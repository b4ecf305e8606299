package sandbox

import (
	"context"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	dialTimeout = 10 * time.Second
	// maxForwarded bounds the connections that one listener has open. More wait their turn.
	maxForwarded = 256
)

// attachedListener returns the socket that came with a message from init, or nil.
func attachedListener(rights []byte) net.Listener {
	messages, err := unix.ParseSocketControlMessage(rights)
	if err != nil || len(messages) != 1 {
		return nil
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil || len(fds) == 0 {
		return nil
	}
	file := os.NewFile(uintptr(fds[0]), "listener")
	defer file.Close()
	listener, _ := net.FileListener(file)
	return listener
}

// forward joins each connection to a new one to server, until ctx ends.
func forward(ctx context.Context, listener net.Listener, server string) {
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	var open sync.WaitGroup
	defer open.Wait()
	slots := make(chan struct{}, maxForwarded)
	for ctx.Err() == nil {
		slots <- struct{}{}
		conn, err := listener.Accept()
		if err != nil {
			<-slots
			if ctx.Err() == nil {
				time.Sleep(100 * time.Millisecond) // out of descriptors, say
			}
			continue
		}
		open.Go(func() {
			defer func() { <-slots }()
			defer func() { _ = conn.Close() }()
			if inner, ok := conn.(*net.TCPConn); ok {
				relay(ctx, inner, server)
			}
		})
	}
}

// relay copies both ways between inner and a new connection to server, until both sides are done.
func relay(ctx context.Context, inner *net.TCPConn, server string) {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", server)
	if err != nil {
		_ = inner.SetLinger(0) // the command sees a reset, which is the nearest thing to a refusal
		return
	}
	outer := conn.(*net.TCPConn)
	defer func() { _ = outer.Close() }()
	// What the command sent just before it ended still gets a moment to arrive.
	defer context.AfterFunc(ctx, func() {
		_ = inner.SetDeadline(time.Now().Add(time.Second))
		_ = outer.SetWriteDeadline(time.Now().Add(time.Second))
		_ = outer.SetReadDeadline(time.Now().Add(50 * time.Millisecond))
	})()
	pass := func(to, from *net.TCPConn) {
		_, _ = io.Copy(to, from)
		_ = to.CloseWrite()
	}
	var sending sync.WaitGroup
	sending.Go(func() { pass(outer, inner) })
	pass(inner, outer)
	sending.Wait()
}
