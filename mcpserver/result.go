package mcpserver

import (
	"encoding/json"
	"sort"
	"strings"
	"unicode/utf16"

	"oyakata/internal/api"
	"oyakata/internal/text"
)

const (
	// maxResult is the least that any of the CLIs passes to its model whole.
	maxResult = 12000
	// room leaves space for cursors and notes.
	room = maxResult - 1500
	// leastShown is what a task keeps of its result and error before it gives way to the next page.
	leastShown = 600
)

// result is the one JSON object that a tool returns.
type result map[string]any

// encode is for values that cannot fail to encode.
func encode(v any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v)
	return strings.TrimSuffix(out.String(), "\n")
}

// size counts characters as JavaScript does, which is the larger count.
func size(v any) (n int) {
	for _, r := range encode(v) {
		n += utf16.RuneLen(r)
	}
	return n
}

func objectOf(v any) (r result) {
	_ = json.Unmarshal([]byte(encode(v)), &r)
	return r
}

// largest returns the greatest n up to limit for which build(n) fits, or 0.
func largest[T any](limit int, build func(n int) T) int {
	if size(build(limit)) <= room {
		return limit
	}
	return max(0, sort.Search(limit, func(n int) bool { return size(build(n)) > room })-1)
}

// shortened returns tasks with at most n bytes each of result and error.
func shortened(tasks []api.Task, n int) []api.Task {
	short := make([]api.Task, len(tasks))
	for i, t := range tasks {
		t.ResultCut = t.ResultCut || len(t.Result) > n
		t.Prompt, t.Result, t.Error = "", text.Head(t.Result, n), text.Clip(t.Error, max(n, leastShown))
		t.Question, t.DependsOn = text.Clip(t.Question, max(n, leastShown)), t.DependsOn[:min(len(t.DependsOn), idsInCursor)]
		short[i] = t
	}
	return short
}

// fit returns as many of the tasks as can be shown, at least one, with as much of their results as
// can be.
func fit(tasks []api.Task) []api.Task {
	count := largest(min(len(tasks), 40), func(n int) []api.Task { return shortened(tasks[:n], leastShown) })
	tasks = tasks[:min(max(count, 1), len(tasks))]
	return shortened(tasks, largest(3*room, func(n int) []api.Task { return shortened(tasks, n) }))
}

func oneTask(t api.Task, err error) (result, error) {
	if err != nil {
		return nil, err
	}
	return objectOf(fit([]api.Task{t})[0]), nil
}
