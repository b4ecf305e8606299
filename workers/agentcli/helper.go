package agentcli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"time"
)

// exitRewake is the exit code by which a background hook has Claude Code start a turn. From any
// other hook it would block the operator's prompt, so no failure may use it.
const exitRewake = 2

// RunHelper is HelperCommand, which a master's hooks run as VERB SOCKET [VARIABLE…]. It returns the exit code.
// With nobody at the socket it says nothing and succeeds, so that the CLI shows no error.
func RunHelper(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	if len(args) < 2 || !slices.Contains([]string{VerbWait, VerbPrompt, VerbNote, VerbHello}, args[0]) {
		fmt.Fprintln(stderr, HelperCommand+" is run only by the hooks that `oyakata start` gives its master")
		return 1
	}
	var event struct {
		Name    string `json:"hook_event_name"`
		Session string `json:"session_id"`
	}
	_ = json.NewDecoder(stdin).Decode(&event)
	call := hookCall{Verb: args[0], Session: event.Session}
	for _, name := range args[2:] {
		if value := os.Getenv(name); value != "" {
			call.Env = append(call.Env, name+"="+value)
		}
	}
	answer := ask(ctx, args[1], call)
	switch {
	case answer == "":
	case args[0] == VerbWait:
		fmt.Fprintln(stderr, answer)
		return exitRewake
	case args[0] == VerbNote:
		_ = json.NewEncoder(stdout).Encode(object{"additionalContext": answer})
	default:
		_ = json.NewEncoder(stdout).Encode(object{"hookSpecificOutput": object{"hookEventName": event.Name, "additionalContext": answer}})
	}
	return 0
}

// ask returns the Companion's answer, or "" for any failure.
func ask(ctx context.Context, socket string, call hookCall) string {
	var conn net.Conn
	err := byShortPath(socket, func(path string) (err error) {
		conn, err = net.DialTimeout("unix", path, SocketTimeout)
		return err
	})
	if err != nil {
		return ""
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if call.Verb != VerbWait {
		_ = conn.SetDeadline(time.Now().Add(SocketTimeout))
	}
	// No newline follows: a socket that is closed with bytes unread is reset, and the answer lost.
	message, _ := json.Marshal(call)
	if _, err := conn.Write(message); err != nil {
		return ""
	}
	answer, err := io.ReadAll(io.LimitReader(conn, 64<<10))
	if err != nil {
		return ""
	}
	return string(answer)
}
