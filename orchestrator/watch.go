package orchestrator

import (
	"path/filepath"
	"slices"
	"strings"

	"oyakata/hooks"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/policy"
)

// watchFiles posts a message about the files that change in the project. That does not wake the master.
func (o *Orchestrator) watchFiles() {
	state, _ := filepath.EvalSymlinks(string(o.opts.State))
	hooks.Watch(o.ctx, o.opts.Root, []string{state},
		func() { o.opts.Log.Info().Msg("watching the project's files") },
		o.postChanges,
		func(warning string) { o.opts.Log.Warn().Msg(warning) })
}

func (o *Orchestrator) postChanges(changes api.FileChanges) {
	changes = withoutClassified(changes, o.settings.Load().Policy)
	digest := describeChanges(changes)
	if digest.IsZero() {
		return
	}
	m := &api.Message{Kind: api.KindFiles, From: "oyakata", Text: digest.String(), Words: digest, Files: &changes}
	if err := o.commit(func(tx *transaction) error { return tx.Post(m, nil, false) }); err != nil && o.ctx.Err() == nil {
		o.opts.Log.Error().Err(err).Msg("cannot post what changed")
	}
}

// withoutClassified leaves out the files whose very names are not for every agent.
func withoutClassified(c api.FileChanges, rules policy.Rules) api.FileChanges {
	for _, paths := range []*[]string{&c.Created, &c.Modified, &c.Deleted} {
		*paths = slices.DeleteFunc(*paths, rules.Classified)
	}
	c.Moved = slices.DeleteFunc(c.Moved, func(m api.FileMove) bool { return rules.Classified(m.From) || rules.Classified(m.To) })
	return c
}

func describeChanges(c api.FileChanges) phrase.Phrase {
	var moved []string
	for _, m := range c.Moved {
		moved = append(moved, m.From+" -> "+m.To)
	}
	var lines []phrase.Phrase
	for _, group := range []struct {
		verb  phrase.Fixed
		paths []string
	}{{"created", c.Created}, {"deleted", c.Deleted}, {"modified", c.Modified}, {"moved", moved}} {
		if len(group.paths) > 0 {
			lines = append(lines, phrase.Sprintf("%s: %s", group.verb, text.Plain(strings.ReplaceAll(strings.Join(group.paths, ", "), "\n", "?"))))
		}
	}
	if c.More > 0 {
		lines = append(lines, phrase.Sprintf("and %d more", c.More))
	}
	if c.Partial {
		lines = append(lines, phrase.Sprintf("some changes were missed; the hub's log says why"))
	}
	return phrase.Paragraphs(lines...)
}
