package copies

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

const (
	// shortcutsFolder has a shortcut for each file that many landings have changed since its last commit.
	shortcutsFolder = "shortcuts"
	// longWalk is how many of a file's landings are passed before a shortcut is worth writing.
	longWalk = 8
)

// shortcut spares operatorsVersion the landings that it has passed before. Without it, each landing on a file
// that is never committed would take longer than the last.
type shortcut struct {
	Landing string // a commit that changed the file
	Version string // the operator's version as of that commit; empty if they had no such file
}

// operatorsVersion returns a file as it was when the operator, and not a landing, last changed or committed it.
func (j *revertJudge) operatorsVersion(path string, committed version) (version, error) {
	shortcutFile := j.file(shortcutsFolder, fmt.Sprintf("%x.json", sha256.Sum256([]byte(path))))
	var known shortcut
	_ = readJSON(shortcutFile, &known) // the walk is only longer without it
	found, landings, err := j.walkPastLandings(path, committed, known)
	if err == nil && len(landings) >= longWalk {
		_ = writeJSON(shortcutFile, shortcut{Landing: landings[0], Version: found.id}) // likewise
	}
	return found, err
}

// walkPastLandings goes back from the task's snapshot through the commits that changed a file, to the operator's
// version. It also returns the landings on the way, newest first.
func (j *revertJudge) walkPastLandings(path string, committed version, known shortcut) (found version, landings []string, err error) {
	for from := j.Snapshot.Commit; ; {
		line, err := j.store.Output(j.ctx, "rev-list", "--max-count=1", "--first-parent", "--no-commit-header", "--format=%H %s", from, "--", path)
		commit, subject, _ := strings.Cut(line, " ")
		switch {
		case err != nil || commit == "":
			return version{isText: true}, landings, err
		case !strings.HasPrefix(subject, landingSubject):
			found, err = j.stored(commit + ":" + path)
			return found, landings, err
		case commit == known.Landing:
			found, err = j.stored(known.Version)
			return found, landings, err
		}
		landings = append(landings, commit)
		from = commit + "^"
		// Whatever the operator did before the file was last as committed is no uncommitted work.
		found, err = j.stored(from + ":" + path)
		if err != nil || found.same(committed) {
			return found, landings, err
		}
	}
}
