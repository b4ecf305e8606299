package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"oyakata/internal/text"
	"oyakata/internal/yamlfile"
)

var (
	variableName = text.Regexp(`^[A-Za-z_][A-Za-z0-9_]*$`)
	reference    = text.Regexp(`\{\{ *([A-Za-z_][A-Za-z0-9_]*) *\}\}`)
)

// variables fills {{name}} in a plan's values. It does so once the YAML has been read, so a value is
// never taken for YAML. A plan with no variables is left as it is.
type variables struct {
	values map[string]string
	used   map[string]bool
}

// readVariables returns the plan's own, overridden by those that were given.
func readVariables(declared yamlfile.Node, given map[string]string) *variables {
	v := &variables{values: map[string]string{}, used: map[string]bool{}}
	for _, e := range declared.Entries(strings.TrimSpace) {
		_, isGiven := given[e.Key]
		switch {
		case !variableName().MatchString(e.Key):
			declared.ErrorAt(e.Line, `a variable's name has only letters, digits and "_"`)
		case !e.Value.Present() && !isGiven:
			declared.ErrorAt(e.Line, "%s has no value: give it one with --var %[1]s=VALUE", e.Key)
		}
		v.values[e.Key], v.used[e.Key] = e.Value.Text(), true
	}
	maps.Copy(v.values, given)
	return v
}

// reportUnused names each variable that was given and that the plan does not have, since that is a slip.
func (v *variables) reportUnused(file *yamlfile.File) {
	for _, name := range slices.Sorted(maps.Keys(v.values)) {
		if !v.used[name] {
			file.Errorf(0, "--var gives %s, but the plan has no {{%s}}: correct the name, or leave it out", yamlfile.Quote(name), text.Line(name, 60))
		}
	}
}

// valueOf returns a variable that n refers to.
func (v *variables) valueOf(n yamlfile.Node, name string) string {
	value, known := v.values[name]
	if !known {
		n.Errorf("{{%s}} has no value: give it one with --var, or under vars. To keep the braces, write %[1]s: '{{%[1]s}}' there", name)
	}
	v.used[name] = true
	return value
}

// fill returns words, which were read from n, with the values in place of the references.
func (v *variables) fill(n yamlfile.Node, words string) string {
	if len(v.values) == 0 {
		return words
	}
	return reference().ReplaceAllStringFunc(words, func(match string) string { return v.valueOf(n, reference().FindStringSubmatch(match)[1]) })
}

// fillScript is fill for a shell script. The script first sets a variable to each value, and each reference
// expands that as one word. So no value is ever run.
func (v *variables) fillScript(n yamlfile.Node, script string) string {
	if len(v.values) == 0 || !reference().MatchString(script) {
		return script
	}
	script = strings.ReplaceAll(script, "\r\n", "\n")
	references := reference().FindAllStringSubmatchIndex(script, -1)
	plain := reference().ReplaceAllStringFunc(script, func(match string) string { return strings.Repeat("_", len(match)) })
	parsed, err := syntax.NewParser().Parse(strings.NewReader(plain), "")
	if err != nil {
		n.Errorf("variables cannot be put in this script, which has a mistake at %v", err)
		return script
	}
	var assignments, filled strings.Builder
	assigned, end := map[string]bool{}, 0
	for _, at := range references {
		name := script[at[2]:at[3]]
		if !assigned[name] {
			fmt.Fprintf(&assignments, "oyakata_%s=%s\n", name, text.ShellWord(v.valueOf(n, name)))
		}
		form := expansionAt(parsed, uint(at[0]))
		if form == "" {
			n.Errorf("{{%s}} is in a here-document whose end is quoted, so nothing is expanded there: remove those quotes", name)
		}
		filled.WriteString(script[end:at[0]] + strings.Replace(form, "NAME", "oyakata_"+name, 1))
		assigned[name], end = true, at[1]
	}
	return assignments.String() + filled.String() + script[end:]
}

// expansionAt returns what expands the variable NAME as one word at an offset in a script, or "" if nothing can.
func expansionAt(script *syntax.File, offset uint) string {
	const bare, quoted = `${NAME}`, `"${NAME}"`
	form := quoted
	holds := func(n syntax.Node) bool { return n.Pos().Offset() <= offset && offset < n.End().Offset() }
	syntax.Walk(script, func(n syntax.Node) bool { // an inner node comes later, and so decides
		switch n := n.(type) {
		case *syntax.Redirect:
			if n.Hdoc != nil && holds(n.Hdoc) {
				form = bare
				if end := n.Word.Lit(); end == "" || strings.Contains(end, `\`) {
					form = ""
				}
			}
		case *syntax.DblQuoted, *syntax.ArithmExp:
			if holds(n) {
				form = bare
			}
		case *syntax.SglQuoted:
			if holds(n) {
				form = "'" + quoted + "'"
			}
		case *syntax.CmdSubst:
			if holds(n) {
				form = quoted
			}
		}
		return true
	})
	return form
}
