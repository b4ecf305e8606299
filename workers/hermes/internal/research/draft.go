package research

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"oyakata/internal/llm"
	"oyakata/internal/phrase"
	"oyakata/workers/hermes/internal/cite"
	"oyakata/workers/hermes/internal/home"
)

// draft has the model write the summary from the findings. The workflow writes it from the start as long as
// all findings fit in the window. With more findings, and in the iterative strategy, the model extends the
// existing summary.
func (r *researcher) draft(ctx context.Context) (step, error) {
	for r.Drafted < len(r.Findings) || r.Stale || len(r.Problems) > 0 {
		r.progress(phrase.HermesWritingSummary.With(len(r.Findings)))
		through := 0
		written, err := r.ask(ctx, question{
			name: "draft", system: r.prompts.write,
			user: func(room int) (request string) {
				request, through = r.draftRequest(room)
				return request
			},
			accept: func(reply string) bool {
				reply = unwrapDraft(reply)
				if reply != "" {
					r.Draft = reply
				}
				return reply != ""
			},
		})
		if err != nil {
			return "", err
		}
		r.Drafted = through
		r.Stale, r.Problems = false, nil
		if !written {
			r.addNote(phrase.HermesNoDraft.With())
		}
	}
	return decide, nil
}

// unwrapDraft returns the summary in a reply, or "" if there is none. It removes a code fence or a one-field
// JSON object around the whole summary, which would otherwise pass for code and go unchecked.
func unwrapDraft(reply string) string {
	reply = strings.TrimSpace(reply)
	first, rest, _ := strings.Cut(reply, "\n")
	if strings.HasPrefix(first, "```") {
		kind := strings.ToLower(strings.TrimSpace(strings.TrimLeft(first, "`")))
		inner := strings.TrimRight(rest, "`")
		if len(rest)-len(inner) < len("```") { // it was cut short, or words follow the fence
			inner = rest
		}
		if kind == "markdown" || kind == "md" || (kind == "" || kind == "text" || kind == "json") && !strings.Contains(inner, "```") {
			if strings.Count(inner, "```")%2 == 1 {
				at := strings.LastIndex(inner, "```")
				inner = inner[:at] + inner[at+len("```"):]
			}
			reply = strings.TrimSpace(inner)
		}
	}
	var fields map[string]any
	if json.Unmarshal([]byte(reply), &fields) == nil {
		reply = ""
		for _, value := range fields {
			if len(fields) == 1 {
				reply, _ = value.(string)
			}
		}
	}
	if isPlaceholder(reply) {
		return ""
	}
	return reply
}

// draftRequest returns the request for a draft, within room tokens, and how many findings the draft will then
// cover.
func (r *researcher) draftRequest(room int) (request string, through int) {
	request = r.backgroundPrompt()
	if len(r.Problems) > 0 {
		request += r.prompts.problems + "\n- " + r.clipToWindow(strings.Join(r.Problems, "\n- "), 12) + "\n\n"
	}
	room -= llm.Tokens(request)
	findings, through := r.listFindings(0, room)
	ending := r.prompts.writeNow
	if r.Draft != "" && (r.iterative() || through < len(r.Findings)) {
		existing := r.prompts.existing + "\n" + r.Draft + "\n\n"
		findings, through = r.listFindings(r.Drafted, room-llm.Tokens(existing))
		request += existing
		ending = r.prompts.extendNow
	}
	return request + findings + "\n" + r.topicPrompt() + "\n" + ending, through
}

// listFindings lists the findings from an index on: as many as fit in room tokens, and at least one. through
// is the index after the last.
func (r *researcher) listFindings(from, room int) (list string, through int) {
	for through = from; through < len(r.Findings); through++ {
		f := r.Findings[through]
		line := fmt.Sprintf("[%d] %s\n", through+1, cite.WithoutFootnotes(f.Quote))
		if f.Claim != "" && f.Claim != f.Quote {
			line += "    " + r.prompts.reading + f.Claim + "\n"
		}
		room -= llm.Tokens(line)
		if room < 0 && through > from {
			break
		}
		list += line
	}
	return r.prompts.findings + "\n" + list, through
}

func (r *researcher) report() home.Outcome {
	report := cite.Report{
		Topic: r.Topic, Language: r.Language, Prose: r.Draft, Findings: r.Findings, Sources: r.Sources, Offered: r.Offered, Found: r.Found,
	}
	loops, method := r.Loops, phrase.HermesWorkflowMethod
	if r.iterative() {
		loops, method = len(r.Queries)-r.Inherited, phrase.HermesIterativeMethod
	}
	report.Notes = []string{method.In(r.settings.Language, r.model.Name, loops)}
	if r.isLocal() {
		report.Notes = append(report.Notes, phrase.HermesLocalMethod.In(r.settings.Language, len(r.Documents)))
	}
	for _, request := range r.Requests {
		report.Notes = append(report.Notes, phrase.HermesAlsoAsked.In(r.settings.Language, r.clipToWindow(request, 16)))
	}
	for _, q := range r.Queries {
		report.Notes = append(report.Notes, r.describeQuery(q, len(r.sourcesOf(q))).In(r.settings.Language))
	}
	report.Notes = slices.Concat(report.Notes, r.Notes)
	r.progress(phrase.HermesWritingReport.With(len(r.Findings), len(report.Cited())))
	return home.Outcome{Report: report.Markdown(), Model: r.model.Name, Loops: loops, Sources: len(report.Cited()), Quotes: r.Offered, QuotesFound: r.Found}
}

// describeQuery says in a line what came of a query.
func (r *researcher) describeQuery(q query, pages int) phrase.Phrase {
	switch {
	case q.Outcome == blocked:
		return phrase.HermesQueryBlocked.With(q.Text, q.Error)
	case q.Outcome == failed:
		return phrase.HermesQueryFailed.With(q.Text, q.Error)
	case q.Outcome == noHits:
		return phrase.HermesQueryNoHits.With(q.Text)
	case pages == 0:
		return phrase.HermesQueryUnreadable.With(q.Text, q.Error)
	case pages < r.settings.MinSources && !r.isLocal():
		return phrase.HermesQueryTooFewPages.With(q.Text, pages, r.settings.MinSources)
	default:
		return phrase.HermesQueryRead.With(q.Text, pages)
	}
}
