package cli

import (
	"testing"

	"oyakata/internal/phrase"
	"oyakata/internal/usage"
)

func TestAllHelpHasJapanese(t *testing.T) {
	root := new(app).commands()
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	pieces := 0
	usage.VisitHelp(root, func(words *string) {
		pieces++
		if *words != "" && phrase.Fixed(*words).In(phrase.Japanese) == *words {
			t.Errorf("%q has no Japanese", *words)
		}
	})
	if pieces < 150 {
		t.Errorf("only %d pieces of help were found", pieces)
	}
}
