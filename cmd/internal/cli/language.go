package cli

import (
	"os"

	"oyakata/cmd/internal/hub"
	"oyakata/internal/phrase"
)

// language returns that in which this run speaks: AGENT.yaml's, or else the locale's. Programs and models, which
// read --json or an export, or act with a token, always get English.
func (a *app) language() string {
	if a.json || a.exports || isAgent() {
		return phrase.English
	}
	a.languageOnce.Do(func() {
		a.chosenLanguage = hub.Language(nil, os.Environ())
		p, err := a.project()
		if err != nil { // the command reports that
			return
		}
		cfg, _, err := p.load()
		if err != nil {
			cfg, _ = hub.Approved(p.state) // nil if there is none
		}
		a.chosenLanguage = hub.Language(cfg, os.Environ())
	})
	return a.chosenLanguage
}

// say is fmt.Sprintf in this run's language.
func (a *app) say(english string, args ...any) string {
	return phrase.Sprintf(english, args...).In(a.language())
}
