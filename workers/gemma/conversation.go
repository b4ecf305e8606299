package gemma

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"

	"oyakata/internal/atomicfile"
	"oyakata/internal/llm"
	"oyakata/internal/phrase"
)

// conversationFormat numbers the file's format.
const conversationFormat = 1

var errNoConversation = phrase.Errorf("the conversation to continue is gone")

// entry is a message, and what may be done with it when the window fills.
type entry struct {
	llm.Message
	// Pinned marks the task, a follow-up or an instruction, which is never dropped.
	Pinned bool `json:"pinned,omitempty"`
	// Summary marks the one entry that lists the turns which were dropped.
	Summary bool `json:"ledger,omitempty"`
}

// conversation holds every message but the system prompt. If it has a path, it is saved there after
// every change.
type conversation struct {
	Format  int     `json:"format"`
	Entries []entry `json:"entries"`

	path  string
	saved bool
}

func openConversation(path string, resume bool) (*conversation, error) {
	c := &conversation{Format: conversationFormat, path: path}
	if !resume {
		return c, nil
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errNoConversation
	}
	if err == nil {
		c.Format = 0 // so that a file without a format is refused
		err = json.Unmarshal(data, c)
	}
	if err == nil && c.Format != conversationFormat {
		err = phrase.Errorf("its format is %d, and this version reads %d", c.Format, conversationFormat)
	}
	if err != nil {
		return nil, phrase.Errorf("cannot continue the conversation in %s, which was left as it is: %w", path, err)
	}
	c.answerOpenCalls()
	return c, nil
}

// answerOpenCalls completes a turn that was interrupted: servers refuse a call with no result.
func (c *conversation) answerOpenCalls() {
	for i, e := range slices.Backward(c.Entries) {
		if e.Role == llm.ToolRole {
			continue
		}
		for _, call := range e.Calls[min(len(e.Calls), len(c.Entries)-i-1):] {
			c.Entries = append(c.Entries, entry{Message: llm.Message{
				Role: llm.ToolRole, CallID: call.ID, Name: call.Name, Content: "Interrupted: this call may or may not have taken effect.",
			}})
		}
		return
	}
}

// add appends entries, and saves the conversation.
func (c *conversation) add(entries ...entry) error {
	c.Entries = append(c.Entries, entries...)
	return c.save()
}

func (c *conversation) save() error {
	if c.path == "" {
		return nil
	}
	if err := atomicfile.WriteJSON(c.path, c, atomicfile.Synced); err != nil {
		return phrase.Errorf("cannot save the conversation: %w", err)
	}
	c.saved = true
	return nil
}
