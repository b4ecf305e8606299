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

// draft writes the prose from the findings. The workflow writes it afresh while they all fit the
// window; the iterative strategy, and a workflow with more than that, extends what it has.
func (r *researcher) draft(ctx context.Context) (step, error) {
	for r.Drafted < len(r.Findings) || r.Stale || len(r.Problems) > 0 {
		r.tell(phrase.HermesWritingSummary.With(len(r.Findings)))
		through := 0
		written, err := r.ask(ctx, question{
			name: "draft", system: r.words.write,
			user: func(room int) (request string) {
				request, through = r.draftRequest(room)
				return request
			},
			usable: func(reply string) bool {
				if reply = prose(reply); reply != "" {
					r.Draft = reply
				}
				return reply != ""
			},
		})
		if err != nil {
			return "", err
		}
		if r.Drafted, r.Stale, r.Problems = through, false, nil; !written {
			r.note(phrase.HermesNoDraft.With())
		}
	}
	return decide, nil
}

// prose takes a draft out of a fence or a one-field object around the whole of it, where it would
// pass for code and go unchecked. Any other JSON is no draft.
func prose(reply string) string {
	reply = strings.TrimSpace(reply)
	first, rest, _ := strings.Cut(reply, "\n")
	if kind := strings.TrimLeft(first, "`"); strings.HasPrefix(first, "```") {
		kind = strings.ToLower(strings.TrimSpace(kind))
		inner := strings.TrimRight(rest, "`")
		if len(rest)-len(inner) < len("```") { // it was cut short, or words follow the fence
			inner = rest
		}
		if kind == "markdown" || kind == "md" || (kind == "" || kind == "text" || kind == "json") && !strings.Contains(inner, "```") {
			if at := strings.LastIndex(inner, "```"); strings.Count(inner, "```")%2 == 1 {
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
	if placeholder(reply) {
		return ""
	}
	return reply
}

// draftRequest also returns how many of the findings the draft will then have been written from.
func (r *researcher) draftRequest(room int) (request string, through int) {
	request = r.background()
	if len(r.Problems) > 0 {
		request += r.words.problems + "\n- " + r.share(strings.Join(r.Problems, "\n- "), 12) + "\n\n"
	}
	room -= llm.Tokens(request)
	findings, through := r.listFindings(0, room)
	ending := r.words.writeNow
	if r.Draft != "" && (r.iterative() || through < len(r.Findings)) {
		existing := r.words.existing + "\n" + r.Draft + "\n\n"
		findings, through = r.listFindings(r.Drafted, room-llm.Tokens(existing))
		request, ending = request+existing, r.words.extendNow
	}
	return request + findings + "\n" + r.subject() + "\n" + ending, through
}

// listFindings writes as many findings as fit, and at least one, and returns where it stopped.
func (r *researcher) listFindings(from, room int) (list string, through int) {
	for through = from; through < len(r.Findings); through++ {
		f := r.Findings[through]
		line := fmt.Sprintf("[%d] %s\n", through+1, cite.WithoutFootnotes(f.Quote))
		if f.Claim != "" && f.Claim != f.Quote {
			line += "    " + r.words.reading + f.Claim + "\n"
		}
		if room -= llm.Tokens(line); room < 0 && through > from {
			break
		}
		list += line
	}
	return r.words.findings + "\n" + list, through
}

func (r *researcher) report() home.Outcome {
	report := cite.Report{
		Topic: r.Topic, Language: r.Language, Prose: r.Draft, Findings: r.Findings, Sources: r.Sources, Offered: r.Offered, Found: r.Found,
	}
	loops, method := r.Loops, phrase.HermesWorkflowMethod
	if r.iterative() {
		loops, method = len(r.Queries)-r.Inherited, phrase.HermesIterativeMethod
	}
	report.Notes = []string{method.In(r.set.Language, r.model.Name, loops)}
	for _, request := range r.Requests {
		report.Notes = append(report.Notes, phrase.HermesAlsoAsked.In(r.set.Language, r.share(request, 16)))
	}
	for _, q := range r.Queries {
		report.Notes = append(report.Notes, r.describe(q, len(r.sourcesOf(q))).In(r.set.Language))
	}
	report.Notes = slices.Concat(report.Notes, r.Notes)
	r.tell(phrase.HermesWritingReport.With(len(r.Findings), len(report.Cited())))
	return home.Outcome{Report: report.Markdown(), Model: r.model.Name, Loops: loops, Sources: len(report.Cited()), Quotes: r.Offered, QuotesFound: r.Found}
}

// describe says in a line what came of a query.
func (r *researcher) describe(q query, pages int) phrase.Phrase {
	switch {
	case q.Outcome == blocked:
		return phrase.HermesQueryBlocked.With(q.Text, q.Error)
	case q.Outcome == failed:
		return phrase.HermesQueryFailed.With(q.Text, q.Error)
	case q.Outcome == noHits:
		return phrase.HermesQueryNoHits.With(q.Text)
	case pages == 0:
		return phrase.HermesQueryUnreadable.With(q.Text, q.Error)
	case pages < r.set.MinSources:
		return phrase.HermesQueryTooFewPages.With(q.Text, pages, r.set.MinSources)
	default:
		return phrase.HermesQueryRead.With(q.Text, pages)
	}
}
