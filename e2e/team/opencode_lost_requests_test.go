//go:build e2e

package team_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"path"
	"strings"
	"sync"
	"testing"

	"oyakata/internal/api"
	model "oyakata/internal/testkit/modelserver"
)

// lossyProxy closes the connection of some of the requests that OpenCode makes of its own server, as that server does
// to one that has been idle. It loses every reply to a request for permission, and every other new conversation and prompt.
type lossyProxy struct {
	mu         sync.Mutex
	seen, lost map[string]int // by the last word of the path
}

func (p *lossyProxy) loses(r *http.Request) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	action := path.Base(r.URL.Path)
	if r.Method != http.MethodPost || action != "reply" && action != "session" && action != "message" {
		return false
	}
	p.seen[action]++
	if action != "reply" && p.seen[action]%2 == 0 {
		return false
	}
	p.lost[action]++
	return true
}

func (p *lossyProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if p.loses(r) {
		panic(http.ErrAbortHandler)
	}
	direct := &http.Transport{DisableKeepAlives: true}
	silent := log.New(io.Discard, "", 0) // the stream of events always ends with an error
	forward := &httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}, Transport: direct, FlushInterval: -1, ErrorLog: silent}
	forward.ServeHTTP(w, r)
}

func TestOpenCodeGoesOnWhenItLosesRequestsToItsOwnServer(t *testing.T) {
	proxy := &lossyProxy{seen: map[string]int{}, lost: map[string]int{}}
	server := httptest.NewServer(proxy)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	wrapperFolder := t.TempDir()
	tm := newACPTeam(t, "recovery: {retries: 0}\nworkspace: shared", "")
	tm.Write("wrapper", fmt.Sprintf("#!/bin/sh\nNO_PROXY= no_proxy= HTTP_PROXY=%[1]s http_proxy=%[1]s exec %[2]q \"$@\"\n", server.URL, tm.Sh("command -v opencode")))
	tm.Sh("mv wrapper " + wrapperFolder + "/opencode")
	tm.Env = append(tm.Env, "PATH="+wrapperFolder+":"+tm.Sh("echo $PATH"))
	tm.model.On("three steps", model.Write(tm.path("one.txt"), "1\n"), model.Shell("echo 2 >> two.txt"), model.Shell("echo 3 > three.txt"), model.Say("did two"))

	id := tm.delegateWithNoSandbox("opencode", "three steps")
	tm.awaitRequestFor(id, "two.txt")
	tm.Run("allow", id)
	tm.awaitRequestFor(id, "three.txt")
	tm.Run("deny", id, "two are enough")
	task := tm.Expect(id, api.Done, "did two")

	if files := tm.Sh("cat *.txt"); files != "1\n2" || task.Attempts != 1 {
		t.Errorf("the files hold %q after %d attempts", files, task.Attempts)
	}
	requests := tm.model.Requests()
	last := requests[len(requests)-1].Body
	if strings.Count(last, "three steps") != 1 || strings.Count(last, "two are enough") != 1 {
		t.Errorf("want each prompt once in %s", last)
	}
	proxy.mu.Lock()
	defer proxy.mu.Unlock()
	if lost := proxy.lost; lost["session"] != 1 || lost["message"] != 2 || lost["reply"] != 3 {
		t.Errorf("the proxy lost %v", lost)
	}
}
