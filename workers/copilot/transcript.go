package copilot

import (
	"bufio"
	"io"
	"os"
	"time"

	"oyakata/workers/agentcli"
)

// transcript is what a conversation's file has said so far.
type transcript struct {
	file   string
	offset int64

	prompted time.Time // when the last prompt was saved
	busy     bool
	answered bool // the model's last message called no tool
	dialogs  map[string]bool
}

// read takes in the whole lines that have been added.
func (t *transcript) read() {
	file, err := os.Open(t.file)
	if err != nil {
		return
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() < t.offset { // the conversation was rewound
		*t = transcript{file: t.file}
	}
	if _, err := file.Seek(t.offset, io.SeekStart); err != nil {
		return
	}
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		t.offset += int64(len(line))
		t.take(line)
	}
}

func (t *transcript) take(line []byte) {
	var e struct {
		Type, AgentID string
		Timestamp     time.Time
		Data          struct {
			RequestID    string
			ToolRequests []struct{}
		}
	}
	agentcli.DecodeEvent(line, &e)
	switch {
	case e.Type == "permission.requested":
		if t.dialogs == nil {
			t.dialogs = map[string]bool{}
		}
		t.dialogs[e.Data.RequestID] = true
	case e.Type == "permission.completed":
		delete(t.dialogs, e.Data.RequestID)
	case e.AgentID != "": // a sub-agent's
	case e.Type == "user.message":
		t.busy, t.answered, t.prompted = true, false, e.Timestamp
	case e.Type == "assistant.turn_start":
		t.busy, t.answered = true, false
	case e.Type == "assistant.message":
		t.answered = len(e.Data.ToolRequests) == 0
	case e.Type == "assistant.turn_end" && t.answered:
		t.busy = false
	case e.Type == "abort", e.Type == "session.error", e.Type == "session.resume":
		t.busy, t.dialogs = false, nil
	}
}

func (t *transcript) activity() agentcli.Activity {
	switch {
	case len(t.dialogs) > 0:
		return agentcli.Dialog
	case t.busy:
		return agentcli.Busy
	}
	return agentcli.Idle
}
