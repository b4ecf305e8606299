package config_test

import (
	"reflect"
	"testing"

	"oyakata/cmd/internal/config"
	"oyakata/internal/phrase"
)

func TestChanges(t *testing.T) {
	old := mustParse(t, `
workers:
  gemini: {access: edit, env: {KEPT: a, KEY: secret1, GONE: secret2}}
checks: {lint: golint}
`)
	new := mustParse(t, `
available_workers: []
project_goal: "a\e[2J\nb\u202e"
workers:
  gemini: {access: full, allow_commands: ["go test", rm], env: {KEPT: a, KEY: secret3, NEW: secret4}}
checks: {test: make test}
limits: {timeout: 90m, memory: 512M}
---
Be brief.
`)
	equal(t, "changes", phrase.AllIn(phrase.English, config.Changes(old, new)), []string{
		`available_workers: added []`,
		`checks.lint: removed golint`,
		`checks.test: added "make test"`,
		`limits.memory: 8GiB -> 512MiB`,
		`limits.timeout: 30m -> 1h30m`,
		`notes: added`,
		`project_goal: added "a\x1b[2J\nb\u202e"`,
		`workers.gemini.access: edit -> full`,
		`workers.gemini.allow_commands: added ["go test", rm]`,
		`workers.gemini.env.GONE: removed`,
		`workers.gemini.env.KEY: changed`,
		`workers.gemini.env.NEW: added`,
	})
	equal(t, "same", config.Changes(new, new), nil)
}

func TestChangesShowsADriversOwnSettings(t *testing.T) {
	old := mustParse(t, "workers: {gemma: {context: 4096}, hermes: {}}")
	new := mustParse(t, "workers: {gemma: {context: 16000000, mcp_servers: {db: {command: [serve, a b]}}}, hermes: {allow_private_hosts: false}}")
	equal(t, "changes", phrase.AllIn(phrase.English, config.Changes(old, new)), []string{
		`workers.gemma.context: 4096 -> 16000000`,
		`workers.gemma.mcp_servers.db.command: added [serve, "a b"]`,
		`workers.hermes.allow_private_hosts: added false`,
	})
}

// A field that Changes forgets is one that a worker could alter without the operator seeing.
func TestChangesSeesEveryField(t *testing.T) {
	source := mustRead(t, "testdata/full.yaml")
	old, c := mustParse(t, source), mustParse(t, source)
	var visit func(name string, v reflect.Value, store func())
	visit = func(name string, v reflect.Value, store func()) {
		saved := reflect.New(v.Type()).Elem()
		saved.Set(v)
		defer func() { v.Set(saved); store() }()
		switch v.Kind() {
		case reflect.Pointer:
			if v.IsNil() {
				v.Set(reflect.New(v.Type().Elem()))
			}
			visit(name, v.Elem(), store)
			return
		case reflect.Interface:
			if !v.IsNil() {
				item := reflect.New(v.Elem().Type()).Elem()
				item.Set(v.Elem())
				visit(name, item, func() { v.Set(item); store() })
			}
			return
		case reflect.Struct:
			for i := range v.NumField() {
				if field := v.Type().Field(i).Name; field != "Path" && field != "Source" {
					visit(name+"."+field, v.Field(i), store)
				}
			}
			return
		case reflect.Map:
			for _, key := range v.MapKeys() {
				item := reflect.New(v.Type().Elem()).Elem()
				item.Set(v.MapIndex(key))
				visit(name+"."+key.String(), item, func() { v.SetMapIndex(key, item) })
			}
			return
		case reflect.Slice:
			for i := range v.Len() {
				visit(name, v.Index(i), store)
			}
			return
		case reflect.String:
			v.SetString(v.String() + "x")
		case reflect.Bool:
			v.SetBool(!v.Bool())
		case reflect.Float64:
			v.SetFloat(v.Float() + 1)
		default:
			v.SetInt(v.Int() + 1)
		}
		store()
		if len(phrase.AllIn(phrase.English, config.Changes(old, c))) == 0 {
			t.Errorf("a change to %s is not shown", name)
		}
	}
	c.Master.Command, old.Master.Command = []string{"agent"}, []string{"agent"}
	visit("Config", reflect.ValueOf(c).Elem(), func() {})
	equal(t, "after restoring", config.Changes(old, c), nil)
}
