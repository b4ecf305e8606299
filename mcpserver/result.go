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
	// maxResult is the most characters in a result. Every CLI passes that much to its model uncut.
	maxResult = 12000
	// maxContent is the part of a result that its content may fill. The rest is for cursors and notes.
	maxContent = maxResult - 1500
	// minShown is the fewest bytes to which a task's result or error is cut. Tasks that still do not
	// fit go on the next page.
	minShown = 600
)

// result is the one JSON object that a tool returns.
type result map[string]any

// encode returns v as JSON. It must be given only values that JSON can represent.
func encode(v any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v)
	return strings.TrimSuffix(out.String(), "\n")
}

// size returns the length of v's JSON in UTF-16 units, as the CLIs that are written in JavaScript count it.
func size(v any) (n int) {
	for _, r := range encode(v) {
		n += utf16.RuneLen(r)
	}
	return n
}

// objectOf returns the JSON object of a struct, so that members can be added to it.
func objectOf(v any) (r result) {
	_ = json.Unmarshal([]byte(encode(v)), &r)
	return r
}

// largestFitting returns the greatest n up to limit for which build(n) fits, or 0.
func largestFitting[T any](limit int, build func(n int) T) int {
	if size(build(limit)) <= maxContent {
		return limit
	}
	return max(0, sort.Search(limit, func(n int) bool { return size(build(n)) > maxContent })-1)
}

// shortened returns tasks with at most n bytes each of result and error, and less of the rest.
func shortened(tasks []api.Task, n int) []api.Task {
	short := make([]api.Task, len(tasks))
	for i, t := range tasks {
		t.ResultCut = t.ResultCut || len(t.Result) > n
		t.Prompt = text.Clip(t.Prompt, max(n/2, minShown/2))
		if t.Race != nil { // one table stands for all of its tasks
			t.Race = &api.Race{ID: t.Race.ID}
		}
		if t.Review != nil {
			review := *t.Review
			review.Findings = review.Findings[:min(len(review.Findings), n/minShown)]
			t.Review = &review
		}
		t.Result = text.Head(t.Result, n)
		t.Error = text.Clip(t.Error, max(n, minShown))
		t.Question = text.Clip(t.Question, max(n, minShown))
		t.DependsOn = t.DependsOn[:min(len(t.DependsOn), idsInCursor)]
		t.Held = text.Clip(t.Held, minShown)
		if t.Changes != nil {
			c := *t.Changes
			c.Files, c.LeftOut, c.Reverts = firstNames(c.Files, minShown), firstNames(c.LeftOut, minShown), firstNames(c.Reverts, minShown)
			c.Includes = c.Includes[:min(len(c.Includes), idsInCursor)]
			c.MoreFiles += len(t.Changes.Files) - len(c.Files)
			t.Changes = &c
		}
		short[i] = t
	}
	return short
}

// firstNames returns as many of the names as take up room bytes.
func firstNames(names []string, room int) []string {
	for i, name := range names {
		if room -= len(name) + len(`"",`); room < 0 {
			return names[:i]
		}
	}
	return names
}

// fit returns the first of the tasks that fit in one result, at least one, with their results cut as
// little as possible.
func fit(tasks []api.Task) []api.Task {
	if len(tasks) > 1 {
		count := largestFitting(min(len(tasks), tasksPerPage), func(n int) result { return listOf(tasks[:n], minShown) })
		tasks = tasks[:max(count, 1)]
	}
	return shortened(tasks, largestFitting(3*maxContent, func(n int) result { return listOf(tasks, n) }))
}

func listOf(tasks []api.Task, n int) result {
	return withRaces(result{"tasks": shortened(tasks, n)}, tasks)
}

func oneTask(t api.Task, err error) (result, error) {
	if err != nil {
		return nil, err
	}
	return withRaces(objectOf(fit([]api.Task{t})[0]), []api.Task{t}), nil
}
