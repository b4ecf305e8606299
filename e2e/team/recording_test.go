//go:build e2e

package team_test

import (
	"flag"
	"fmt"
	"html"
	"os"
	"regexp"
	"strings"
	"testing"
)

var recording = flag.String("recording", "", "a file for the README's recording of the guide's commands")

// exchange is a command, and what it printed.
type exchange struct{ command, output string }

// recorded matches the commands that show the loop: delegate, read, commit, undo.
var recorded = regexp.MustCompile(`rate limiting|diff 5|accept 5|undo 1`)

// writeRecording plays a session back as an SVG, line by line and over and over.
func writeRecording(t *testing.T, session []exchange) {
	if *recording == "" {
		return
	}
	const lineHeight, width, seconds = 19, 880, 16
	var lines, styles strings.Builder
	row, at := 0, 0.3
	show := func(class, line string) {
		row++
		fmt.Fprintf(&lines, `<text x="16" y="%d" class="%s" style="animation-name:r%d">%s</text>`+"\n", 10+row*lineHeight, class, row, html.EscapeString(line))
		fmt.Fprintf(&styles, "@keyframes r%d{0%%{opacity:0}%.1f%%,100%%{opacity:1}}\n", row, 100*at/seconds)
	}
	for _, e := range session {
		if !recorded.MatchString(e.command) {
			continue
		}
		show("typed", "$ "+e.command)
		at++
		for line := range strings.SplitSeq(e.output, "\n") {
			class := ""
			if strings.HasPrefix(line, "+") && !strings.HasPrefix(line, "+++") {
				class = "added"
			}
			show(class, line)
		}
		at += 1.5
	}
	svg := fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="ui-monospace,Menlo,Consolas,monospace" font-size="13">
<style>
text{fill:#b4bccb;white-space:pre;animation:%ds step-end infinite}.typed{fill:#fff;font-weight:600}.added{fill:#7ee2a0}
@media (prefers-reduced-motion){text{animation-name:none!important}}
%s</style>
<rect width="100%%" height="100%%" rx="8" fill="#1b2029"/>
%s</svg>
`, width, 26+row*lineHeight, seconds, styles.String(), lines.String())
	if err := os.WriteFile(*recording, []byte(svg), 0o644); err != nil {
		t.Fatal(err)
	}
}
