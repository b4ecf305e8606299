package copies

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// A case runs git a few hundred times, so there are few unless -rapid.checks asks.
func init() {
	for name, value := range map[string]string{"rapid.checks": "10", "rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}

// Each task adds its own line to a shared file, and may rewrite the line of one
// that it depends on. However starts, accepts, commits and clean-ups interleave,
// the operator's file has exactly the lines of the tasks that have reached it.
func TestAnyPlanMergesInAnyOrder(t *testing.T) {
	t.Parallel()
	const most = 5
	render := func(lines map[int]string) string {
		var b strings.Builder
		for i := range most + 1 {
			fmt.Fprintf(&b, "line %d: %s\nbelow %d\n", i, lines[i], i)
		}
		return b.String()
	}
	rapid.Check(t, func(rt *rapid.T) {
		f := setupIn(rt, t.TempDir(), files{"shared": render(nil)})
		var jobs []*job
		var needs []map[int]bool // each task, and all that it depends on
		rewrittenBy := map[int]int{}
		accepted := map[int]bool{}
		mine := ""
		want := func(tasks map[int]bool) string {
			lines := map[int]string{most: mine}
			for i := range tasks {
				lines[i] = "added"
				if by, ok := rewrittenBy[i]; ok && tasks[by] {
					lines[i] = "rewritten"
				}
			}
			return render(lines)
		}
		for step := range 14 {
			action := rapid.SampledFrom([]string{"start", "start", "accept", "accept", "edit", "commit", "refresh", "prune"}).Draw(rt, "action")
			if n := len(jobs); n == 0 || action == "start" && n < most {
				need := map[int]bool{}
				var after []*job
				for i := range n {
					if rapid.Bool().Draw(rt, "depends") {
						after = append(after, jobs[i])
						maps.Copy(need, needs[i])
					}
				}
				j := f.start(fmt.Sprint("t", n), after...)
				seen := maps.Clone(need)
				maps.Copy(seen, accepted)
				j.has(files{"shared": want(seen)})
				for _, i := range slices.Sorted(maps.Keys(need)) {
					if _, taken := rewrittenBy[i]; !taken && rapid.Bool().Draw(rt, "rewrites") {
						rewrittenBy[i] = n
					}
				}
				need[n], seen[n] = true, true
				j.write(files{"shared": want(seen)})
				j.save()
				jobs, needs = append(jobs, j), append(needs, need)
				continue
			}
			i := rapid.IntRange(0, len(jobs)-1).Draw(rt, "task")
			switch action {
			case "accept":
				jobs[i].accept()
				maps.Copy(accepted, needs[i])
			case "edit":
				f.edit("shared", fmt.Sprintf("line %d: %s\n", most, mine), fmt.Sprintf("line %d: %d\n", most, step))
				mine = fmt.Sprint(step)
			case "commit":
				f.commit("mine")
			case "refresh":
				if !accepted[i] {
					sameNames(rt, jobs[i].refresh())
					jobs[i].save()
				}
			case "prune":
				check(rt, f.Prune(ctx))
			}
			f.has(files{"shared": want(accepted)})
			for i, j := range jobs {
				equal(rt, j.merged(), accepted[i])
			}
		}
	})
}

func TestKeepEndingsChangesOnlyEndings(t *testing.T) {
	lines := rapid.StringMatching(`([abc]{0,2}\r?\n){1,8}[ab]?`)
	unix := func(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }
	rapid.Check(t, func(t *rapid.T) {
		old, next := lines.Draw(t, "old"), lines.Draw(t, "next")
		equal(t, unix(string(keepEndings([]byte(old), []byte(next)))), unix(next))
		equal(t, string(keepEndings([]byte(old), []byte(unix(old)))), old)
	})
}
