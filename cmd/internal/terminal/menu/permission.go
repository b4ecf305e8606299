package menu

import (
	"context"
	"errors"

	tea "charm.land/bubbletea/v2"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
)

func (m *model) askedFor(p api.Permission) string {
	return p.Kind.Describe(p.Subject).In(m.Language)
}

// openRequest shows all of what a task asks to be allowed. The answer is for that, whatever it asks by then.
func (m *model) openRequest(t api.Task) {
	if t.Permission == nil {
		m.report("", errors.New(m.say(phrase.MenuNoPermission, t.ID)))
		return
	}
	m.reading = &reader{id: t.ID, title: m.say(phrase.MenuAskPermission, t.ID), request: t.Permission.ID}
	m.setText(m.reading, m.askedFor(*t.Permission)+"\n\n"+m.say(phrase.GrantForGood, t.Permission.Grant))
}

// decide answers the request that is on show. To allow it, the operator must have scrolled to its end.
func (m *model) decide(allow bool) tea.Cmd {
	id, decision := m.reading.id, api.Decision{Request: m.reading.request}
	if allow && m.reading.back > 0 {
		m.scroll("pgdown")
		return nil
	}
	m.reading = nil
	answer, done := m.Hub.Deny, phrase.MenuDenied
	if allow {
		answer, done = m.Hub.Allow, phrase.MenuAllowed
	}
	return m.perform(doneMsg{words: m.say(done, id)}, func(ctx context.Context) error { return errorOf(answer(ctx, id, decision)) })
}
