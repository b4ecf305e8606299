package research

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"oyakata/internal/llm"
	"oyakata/internal/phrase"
	"oyakata/workers/hermes/internal/passage"
)

// decide chooses between another round and the report.
func (r *researcher) decide(context.Context) (step, error) {
	switch {
	case r.iterative() && len(r.Queries)-r.Inherited < r.settings.Searches:
		return reflect, nil
	case r.iterative(), r.Loops >= r.settings.MaxLoops, r.Loops >= r.settings.MinLoops && r.Satisfied:
		return report, nil
	}
	return validate, nil
}

// verdict is the validator's reply.
type verdict struct {
	Problems   stringList
	Sufficient *bool
	FollowUps  stringList `json:"follow_up_queries"`
}

// validate has the draft judged against the findings. The follow-up queries are the next round.
func (r *researcher) validate(ctx context.Context) (step, error) {
	r.progress(phrase.HermesValidating.With(r.Loops+1, r.settings.MaxLoops))
	var v verdict
	understood, err := r.ask(ctx, question{
		name:   "validation",
		system: fmt.Sprintf(r.prompts.judge, r.settings.Queries),
		user: func(room int) string {
			rest := r.searchedPrompt() + r.prompts.existing + "\n" + r.clipToWindow(r.Draft, 4) + "\n\n"
			findings, _ := r.listFindings(0, room-llm.Tokens(rest))
			return findings + "\n" + rest + r.topicPrompt()
		},
		schema: objectSchema("problems", arraySchema(stringSchema(200), 0, 4), "sufficient", `{"type":"boolean"}`, "follow_up_queries", arraySchema(stringSchema(maxQueryLength), 0, r.settings.Queries)),
		accept: func(reply string) bool {
			all := slices.DeleteFunc(jsonObjects[verdict](reply), func(v verdict) bool { return v.Sufficient == nil && v.FollowUps == nil })
			if len(all) > 0 {
				v = all[0]
			}
			return len(all) > 0
		},
	})
	if err != nil {
		return "", err
	}
	r.Loops++
	if !understood {
		r.addNote(phrase.HermesNoVerdict.With())
	}
	queries := r.newQueries(v.FollowUps, r.settings.Queries)
	enough := v.Sufficient != nil && *v.Sufficient
	r.log.Info("", "component", "LLM", "loop", r.Loops, "sufficient", enough, "problems", len(v.Problems), "follow_up_queries", len(queries))
	if r.Loops < r.settings.MinLoops && len(queries) == 0 { // judging the same draft again would add nothing
		if queries, err = r.askQueries(ctx, r.settings.Queries, r.prompts.writeQueries); err != nil {
			return "", err
		}
	}
	r.Satisfied = len(queries) == 0 || enough && r.Loops >= r.settings.MinLoops
	if !enough {
		r.Problems = v.Problems
	}
	if r.Satisfied {
		return draft, nil
	}
	return r.startRound(queries), nil
}

// reflect finds the running summary's gap, and the one query that would fill it. On a Japanese
// topic, every second search is in English.
func (r *researcher) reflect(ctx context.Context) (step, error) {
	searches := len(r.Queries) - r.Inherited
	r.progress(phrase.HermesLookingForGap.With(searches+1, r.settings.Searches))
	var gap string
	var queries []string
	_, err := r.ask(ctx, question{
		name: "reflection", system: r.prompts.reflect,
		user: func(int) string {
			return r.searchedPrompt() + r.prompts.existing + "\n" + r.clipToWindow(r.Draft, 4) + "\n\n" + r.topicPrompt()
		},
		schema: objectSchema("knowledge_gap", stringSchema(200), "follow_up_query", stringSchema(maxQueryLength)),
		accept: func(reply string) bool {
			for _, o := range jsonObjects[struct {
				Gap   stringList `json:"knowledge_gap"`
				Query stringList `json:"follow_up_query"`
			}](reply) {
				gap = cmp.Or(strings.Join(o.Gap, " "), gap)
				queries = r.newQueries(append(queries, o.Query...), 1)
			}
			return len(queries) > 0
		},
	})
	if err == nil && searches%2 == 1 && passage.Japanese(r.Topic) && (queries == nil || passage.Japanese(queries[0])) {
		var english []string
		english, err = r.askEnglishQueries(ctx, 1, gap)
		queries = append(english, queries...)
	}
	if err != nil {
		return "", err
	}
	r.log.Info("", "component", "LLM", "knowledge_gap", gap)
	if len(queries) == 0 {
		queries = []string{r.fallbackQuery(gap)}
	}
	return r.startRound(queries[:1]), nil
}
