package hookrun

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"oyakata/bulletin"
	"oyakata/hooks"
	"oyakata/internal/api"
)

const (
	// sharedCursor is the one cursor that earlier versions kept for all hooks.
	sharedCursor = "hooks"
	// noCursor is the seq of a hook that has yet to be given a beginning.
	noCursor = -1

	nameFormat = "hook %s %d %s %s"
)

// cursor is what the board knows of a hook. Hooks have no names in AGENT.yaml, so the cursor's name
// holds enough of a hook's settings to recognise it after they change.
type cursor struct {
	id         string // lasts through edits and moves, and tells the hook's runs from those of others
	place      int    // in the list of hooks
	on, run    string // digests of those settings
	wantsSteps bool
	seq        int64 // the last event that the hook has finished, or has no use for
}

func (c cursor) name() string {
	name := fmt.Sprintf(nameFormat, c.id, c.place, c.on, c.run)
	if !c.wantsSteps {
		return bulletin.SkipsSteps + name
	}
	return name
}

// parseCursors returns the hooks' cursors among those of the board, in the order of the hooks.
func parseCursors(all map[string]int64) []cursor {
	var cursors []cursor
	for name, seq := range all {
		name, skipsSteps := strings.CutPrefix(name, bulletin.SkipsSteps)
		c := cursor{wantsSteps: !skipsSteps, seq: seq}
		if _, err := fmt.Sscanf(name, nameFormat, &c.id, &c.place, &c.on, &c.run); err == nil {
			cursors = append(cursors, c)
		}
	}
	slices.SortFunc(cursors, func(a, b cursor) int { return cmp.Compare(a.place, b.place) })
	return cursors
}

func digest(s string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(s))) }

// likenesses are the ways in which a hook is recognised as an earlier one, the surest first. The timeout
// plays no part, and a hook whose events and command have both changed is a new one.
var likenesses = []func(a, b cursor) bool{
	func(a, b cursor) bool { return a.on == b.on && a.run == b.run },
	func(a, b cursor) bool { return a.run == b.run },
	func(a, b cursor) bool { return a.on == b.on },
}

// matchCursors returns a cursor for each command, which carries on from the stored one of the same hook.
// One that has no stored cursor of its own has no id.
func matchCursors(commands []hooks.Command, all map[string]int64) []cursor {
	cursors := make([]cursor, len(commands))
	for i, command := range commands {
		on := strings.Join(slices.Sorted(slices.Values(command.On)), " ")
		cursors[i] = cursor{place: i, on: digest(on), run: digest(command.Run), wantsSteps: command.WantsSteps(), seq: noCursor}
	}
	stored := parseCursors(all)
	for _, alike := range likenesses {
		for _, c := range cursors {
			var heirs []*cursor
			for i := range cursors {
				if cursors[i].seq == noCursor && alike(c, cursors[i]) {
					heirs = append(heirs, &cursors[i])
				}
			}
			inherit(heirs, slices.DeleteFunc(slices.Clone(stored), func(old cursor) bool { return !alike(c, old) }))
			stored = slices.DeleteFunc(stored, func(old cursor) bool {
				return slices.ContainsFunc(heirs, func(heir *cursor) bool { return heir.id == old.id })
			})
		}
	}
	return cursors
}

// inherit makes hooks carry on from the stored cursors that they resemble, in order. If their numbers
// differ, nothing says which is which. Then all carry on from the one furthest behind, so that no event is lost.
func inherit(heirs []*cursor, stored []cursor) {
	if len(heirs) == 0 || len(stored) == 0 {
		return
	}
	if len(heirs) == len(stored) {
		for i, heir := range heirs {
			heir.id, heir.seq = stored[i].id, stored[i].seq
		}
		return
	}
	behind := slices.MinFunc(stored, func(a, b cursor) int { return cmp.Compare(a.seq, b.seq) })
	heirs[0].id = behind.id
	for _, heir := range heirs {
		heir.seq = behind.seq
	}
}

// SetStart leaves the board with one cursor for each command. A hook that was moved or edited keeps its
// position, and a new one begins with the next event.
func SetStart(tx *bulletin.Tx, commands []hooks.Command) error {
	unused, err := tx.Cursors()
	if err != nil {
		return err
	}
	last, err := tx.LastSeq()
	if err != nil {
		return err
	}
	shared, hasShared := unused[sharedCursor]
	for _, c := range matchCursors(commands, unused) {
		switch {
		case c.seq != noCursor:
		case hasShared && shared != noCursor:
			// Those versions named a run's folder after the hook's place, so with this id their runs are taken over.
			c.id, c.seq = strconv.Itoa(c.place), shared
		default:
			c.seq = last
		}
		c.id = cmp.Or(c.id, rand.Text()[:10])
		if err := tx.SetCursor(c.name(), c.seq); err != nil {
			return err
		}
		delete(unused, c.name())
	}
	names := []string{sharedCursor}
	for _, c := range parseCursors(unused) {
		names = append(names, c.name())
	}
	for _, name := range names {
		if err := tx.DeleteCursor(name); err != nil {
			return err
		}
	}
	return nil
}

// advance moves cursors forward, each to the seq under its id. It ignores a hook that has been removed.
func advance(tx *bulletin.Tx, to map[string]int64) error {
	all, err := tx.Cursors()
	if err != nil {
		return err
	}
	for _, c := range parseCursors(all) {
		if to[c.id] > c.seq {
			if err := tx.SetCursor(c.name(), to[c.id]); err != nil {
				return err
			}
		}
	}
	return nil
}

// Backlog lists the commands that have events yet to finish. It reads only the events after each one's cursor.
func Backlog(board bulletin.View, commands []hooks.Command) ([]api.HookBacklog, error) {
	all, err := board.Cursors()
	if err != nil {
		return nil, err
	}
	var backlog []api.HookBacklog
	for i, c := range matchCursors(commands, all) {
		if c.seq == noCursor {
			continue
		}
		count, oldest, err := board.CountEvents(c.seq, commands[i].On)
		if err != nil {
			return nil, err
		}
		if count > 0 {
			backlog = append(backlog, api.HookBacklog{Hook: i, Events: count, Since: oldest})
		}
	}
	return backlog, nil
}
