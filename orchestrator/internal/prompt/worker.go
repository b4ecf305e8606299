package prompt

import (
	"cmp"
	"slices"
	"strings"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/text"
	"oyakata/internal/workspace"
	"oyakata/policy"
	"oyakata/workers"
)

const (
	// MaxMessages bounds the cautions, and the instructions, that a worker is told at once.
	MaxMessages = 50
	// resultsSize is how many bytes of results a task's dependencies share in its brief.
	resultsSize = 96 << 10

	resumeNote = "Your last run was cut short. Look at what is already done, and finish the task, which is repeated here.\n\n"
)

// ReaderOf returns t's worker, as a reader of what may be withheld.
func ReaderOf(t *bulletin.Task) policy.Reader {
	return policy.Reader{Caller: api.Caller{Role: api.Worker, Locality: t.Locality, TaskID: t.ID}, WithheldFor: t.WithheldFor}
}

// JoinFollowUps returns two follow-ups as one. Either may be empty.
func JoinFollowUps(earlier, later string) string {
	if earlier == "" || later == "" {
		return earlier + later
	}
	return earlier + "\n\n" + later
}

// Context returns what the worker of job must know beside its prompt. conflicts are what it is to
// resolve.
func (p Project) Context(job workers.Job, t *bulletin.Task, a bulletin.Attempt, conflicts workspace.Conflicts) (string, error) {
	var context string
	if a.Resume == "" { // otherwise the conversation has these already
		results, err := p.earlierTasks(t)
		if err != nil {
			return "", err
		}
		context = p.goalAndNotes() + results + section("Files that the task concerns", bullets(job.Delegation.Files))
	}
	messages, err := p.standingMessages(t, a.Briefed)
	if err != nil {
		return "", err
	}
	notes, err := p.unreadNotes(t)
	if err != nil {
		return "", err
	}
	context += messages + notes
	if c := job.Confine; c != nil && c.Output != "" && a.Resume == "" && !workers.TraitsOf(t.Kind).BuiltIn {
		bounds := "You have no network, and the project is read-only."
		if !c.Isolated { // nothing but these words holds it back
			bounds = "Do not use the network, and do not change the project."
		}
		context += section("Confidential data", bounds+" Write files for it under "+c.Output+
			" ($OYAKATA_OUTPUT_DIR), laid out as in the project; the operator copies them in. You may also write under: "+cmp.Or(strings.Join(c.Writable, ", "), "nothing else")+".")
	}
	if t.Changes == workspace.Undone && a.FollowUp != "" { // the conversation says that they are there
		context += section("Undone", "Your earlier changes were undone, and are no longer in the files. Make again only what the follow-up needs.")
	}
	if a.FollowUp != "" || a.Resume != "" {
		context += p.faults(t, a)
	}
	history, err := p.history(t, a)
	if err != nil {
		return "", err
	}
	context += history
	return context + conflictSection(conflicts), nil
}

// unreadNotes tells a worker to read the board, if that has notes for it which its brief does not quote.
func (p Project) unreadNotes(t *bulletin.Task) (string, error) {
	if traits := workers.TraitsOf(t.Kind); traits.InPlace || traits.RunsNoCommands {
		return "", nil
	}
	found, err := p.Board.Messages(bulletin.MessageFilter{For: t, After: t.BoardSeen, Kind: api.KindNote, Limit: MaxMessages})
	isForIt := func(m api.Message) bool { return ReaderOf(t).Sees(m.WithheldFor) }
	if !slices.ContainsFunc(found, isForIt) {
		return "", err
	}
	return section("The team's board", "It has notes that you have not seen: call the oyakata tool read_board before you start."), err
}

func conflictSection(c workspace.Conflicts) string {
	var body string
	if len(c.Marked) > 0 {
		body += "These files now hold conflict markers; resolve them, keeping the intent of both sides:\n" + bullets(c.Marked) + "\n"
	}
	if len(c.Aside) > 0 {
		body += "Each file below holds one of two versions that could not be merged, and the other has its name up to the ~. One that ends in " +
			"_work is yours, and is empty if you had deleted the file. Leave the right content under the plain name, keeping the operator's " +
			"changes, and delete the file below:\n" + bullets(c.Aside)
	}
	if body == "" {
		return ""
	}
	return section("Conflicts", "The project has changed under your work. "+body)
}

// standingMessages quotes the cautions and instructions for t, up to the message with the id last.
func (p Project) standingMessages(t *bulletin.Task, last int64) (sections string, err error) {
	if last == 0 { // the board was empty
		return "", nil
	}
	for _, part := range []struct{ kind, title string }{{api.KindCaution, "Standing cautions"}, {api.KindInstruction, "Instructions from the board"}} {
		found, err := p.Board.Messages(bulletin.MessageFilter{For: t, Kind: part.kind, Through: last, Latest: true, Limit: MaxMessages})
		if err != nil {
			return "", err
		}
		var lines []string
		for _, m := range found {
			if ReaderOf(t).Sees(m.WithheldFor) {
				lines = append(lines, m.Quote())
			}
		}
		sections += section(part.title, strings.Join(lines, "\n"))
	}
	return sections, nil
}

// Prompt returns what an attempt is asked to do: the task's original prompt, or a follow-up.
func (p Project) Prompt(t *bulletin.Task, a bulletin.Attempt, original string) (string, error) {
	switch {
	case a.FollowUp == "" && a.Resume != "":
		return resumeNote + original, nil
	case a.FollowUp == "":
		return original, nil
	case a.Resume != "" || workers.TraitsOf(a.Kind).Script:
		return a.FollowUp, nil
	}
	// With no conversation to continue, the worker is told the task again, and how it has gone so far.
	attempts, err := p.Board.Attempts(t.ID)
	if err != nil {
		return "", err
	}
	earlier := followUpsIn(attempts[:len(attempts)-1], a.FollowUp) // the last is this one
	results, err := p.Board.Results(resultsSize, t.ID)
	return original + "\n\n" + section("Earlier follow-ups", text.Tail(earlier, api.MaxReply)) + section("Your result so far", results[t.ID].Text) + "# Follow-up\n\n" + a.FollowUp, err
}
