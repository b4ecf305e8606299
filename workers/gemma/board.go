package gemma

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/llm"
	"oyakata/internal/text"
	"oyakata/workers/gemma/internal/tools"
)

// keptNotes is how many of the latest notes wait to be read.
const keptNotes = 20

// boardTimeout keeps an absent hub from holding up the work. An instruction that the agent misses
// reaches it later, as a follow-up.
const boardTimeout = 3 * time.Second

func (a *agent) boardTools() []tools.Tool {
	if a.board == nil {
		return nil
	}
	params := []tools.Param{{Name: "text", Type: "string", Required: true}}
	return []tools.Tool{
		tools.Define("post", "Tell the rest of the team something.", params, func(ctx context.Context, args tools.Args) (string, error) {
			news, err := a.board.Post(ctx, args.String("text"))
			a.news = append(a.news, news...)
			return "Posted.", err
		}),
		tools.Define("ask_master", "Ask the team's leader, only if you cannot go on without an answer.", params, func(ctx context.Context, args tools.Args) (string, error) {
			answer, news, err := a.board.Ask(ctx, args.String("text"))
			a.news = append(a.news, news...)
			return answer, err
		}),
		tools.Define("read_board", "Read the team's notes.", nil, func(ctx context.Context, _ tools.Args) (string, error) {
			a.fetchNews(ctx)
			notes := ""
			for _, m := range a.notes {
				notes += m.Quote() + "\n"
			}
			a.notes = nil
			return cmp.Or(notes, "Nothing new."), nil
		}),
	}
}

// fetchNews reads the board. Instructions, cautions and messages to this task go to a.news. The rest
// waits in a.notes until the model asks for it, since a small window has no room for it.
func (a *agent) fetchNews(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, boardTimeout)
	defer cancel()
	news, _ := a.board.News(ctx)
	a.news = slices.DeleteFunc(append(a.news, news...), func(m api.Message) bool {
		if m.To != api.Everyone || m.Kind == api.KindInstruction || m.Kind == api.KindCaution {
			return false
		}
		a.notes = append(a.notes[max(0, len(a.notes)-keptNotes):], m)
		return true
	})
}

// addBoardMessages puts instructions, cautions and messages to this task into the conversation.
func (a *agent) addBoardMessages(ctx context.Context) error {
	if a.board == nil {
		return nil
	}
	a.fetchNews(ctx)
	var entries []entry
	for _, m := range a.news {
		if !a.history.quotes(m) {
			a.onlyAsked = false // the message may ask for more
			a.note("From the board: %s", text.Line(m.Quote(), 300))
			entries = append(entries, entry{
				Message: llm.Message{Role: llm.User, Content: "New on the team's board:\n" + m.Quote()},
				Pinned:  m.Kind != api.KindNote && m.Kind != api.KindProgress,
			})
		}
	}
	a.news = nil
	if entries == nil {
		return nil
	}
	return a.history.add(entries...)
}

// quotes reports whether the conversation already has m. The task's prompt quotes the cautions and
// instructions that were on the board when the task started.
func (c *conversation) quotes(m api.Message) bool {
	return slices.ContainsFunc(c.Entries, func(e entry) bool { return e.Pinned && strings.Contains(e.Content, m.Quote()+"\n") })
}
