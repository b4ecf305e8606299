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
	case r.iterative() && len(r.Queries)-r.Inherited < r.set.Searches:
		return reflect, nil
	case r.iterative(), r.Loops >= r.set.MaxLoops, r.Loops >= r.set.MinLoops && r.Satisfied:
		return report, nil
	}
	return validate, nil
}

// verdict is the validator's reply.
type verdict struct {
	Problems   phrases
	Sufficient *bool
	FollowUps  phrases `json:"follow_up_queries"`
}

// validate has the draft judged against the findings. The follow-up queries are the next round.
func (r *researcher) validate(ctx context.Context) (step, error) {
	r.tell(phrase.HermesValidating.With(r.Loops+1, r.set.MaxLoops))
	var v verdict
	understood, err := r.ask(ctx, question{
		name:   "validation",
		system: fmt.Sprintf(r.words.judge, r.set.Queries),
		user: func(room int) string {
			rest := r.searched() + r.words.existing + "\n" + r.share(r.Draft, 4) + "\n\n"
			findings, _ := r.listFindings(0, room-llm.Tokens(rest))
			return findings + "\n" + rest + r.subject()
		},
		schema: object("problems", list(stringSchema(200), 0, 4), "sufficient", `{"type":"boolean"}`, "follow_up_queries", list(stringSchema(longestQuery), 0, r.set.Queries)),
		usable: func(reply string) bool {
			all := slices.DeleteFunc(objects[verdict](reply), func(v verdict) bool { return v.Sufficient == nil && v.FollowUps == nil })
			v = append(all, verdict{})[0]
			return len(all) > 0
		},
	})
	if err != nil {
		return "", err
	}
	if r.Loops++; !understood {
		r.note(phrase.HermesNoVerdict.With())
	}
	queries, enough := r.fresh(v.FollowUps, r.set.Queries), v.Sufficient != nil && *v.Sufficient
	r.log.Info("", "component", "LLM", "loop", r.Loops, "sufficient", enough, "problems", len(v.Problems), "follow_up_queries", len(queries))
	if r.Loops < r.set.MinLoops && len(queries) == 0 { // judging the same draft again would add nothing
		if queries, err = r.write(ctx, r.set.Queries, r.words.writeQueries); err != nil {
			return "", err
		}
	}
	if r.Satisfied = len(queries) == 0 || enough && r.Loops >= r.set.MinLoops; !enough {
		r.Problems = v.Problems
	}
	if r.Satisfied {
		return draft, nil
	}
	return r.plan(queries), nil
}

// reflect finds the running summary's gap, and the one query that would fill it. On a Japanese
// topic, every second search is in English.
func (r *researcher) reflect(ctx context.Context) (step, error) {
	searches := len(r.Queries) - r.Inherited
	r.tell(phrase.HermesLookingForGap.With(searches+1, r.set.Searches))
	var gap string
	var queries []string
	_, err := r.ask(ctx, question{
		name: "reflection", system: r.words.reflect,
		user: func(int) string {
			return r.searched() + r.words.existing + "\n" + r.share(r.Draft, 4) + "\n\n" + r.subject()
		},
		schema: object("knowledge_gap", stringSchema(200), "follow_up_query", stringSchema(longestQuery)),
		usable: func(reply string) bool {
			for _, o := range objects[struct {
				Gap   phrases `json:"knowledge_gap"`
				Query phrases `json:"follow_up_query"`
			}](reply) {
				gap, queries = cmp.Or(strings.Join(o.Gap, " "), gap), r.fresh(append(queries, o.Query...), 1)
			}
			return len(queries) > 0
		},
	})
	if err == nil && searches%2 == 1 && passage.Japanese(r.Topic) && (queries == nil || passage.Japanese(queries[0])) {
		var english []string
		english, err = r.inEnglish(ctx, 1, gap)
		queries = append(english, queries...)
	}
	if err != nil {
		return "", err
	}
	r.log.Info("", "component", "LLM", "knowledge_gap", gap)
	if len(queries) == 0 {
		queries = []string{r.fallback(gap)}
	}
	return r.plan(queries[:1]), nil
}
