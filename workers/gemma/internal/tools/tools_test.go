package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"oyakata/internal/phrase"
)

type kit struct {
	*testing.T
	root   string
	caveat phrase.Fixed
	tools  []Tool
}

// newKit makes a workspace with files, given as names and contents in turn.
func newKit(t *testing.T, o Options, files ...string) *kit {
	t.Helper()
	if o.Root == "" {
		o.Root = t.TempDir()
	}
	o.Limit = cmp.Or(o.Limit, 8000)
	k := &kit{T: t, root: o.Root}
	for i := 0; i < len(files); i += 2 {
		k.must(os.MkdirAll(filepath.Dir(k.path(files[i])), 0o755))
		k.must(os.WriteFile(k.path(files[i]), []byte(files[i+1]), 0o644))
	}
	var err error
	k.tools, k.caveat, err = New(o)
	k.must(err)
	return k
}

func (k *kit) must(err error) {
	k.Helper()
	if err != nil {
		k.Fatal(err)
	}
}

func (k *kit) path(name string) string { return filepath.Join(k.root, name) }

// call takes the arguments as names and values in turn.
func (k *kit) call(name string, pairs ...string) (string, error) {
	k.Helper()
	args := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		args[pairs[i]] = pairs[i+1]
	}
	data, err := json.Marshal(args)
	k.must(err)
	for _, tool := range k.tools {
		if tool.Name == name {
			return tool.Run(k.Context(), string(data))
		}
	}
	k.Fatalf("no tool %s; caveat: %s", name, k.caveat)
	return "", nil
}

func (k *kit) ok(name string, pairs ...string) string {
	k.Helper()
	out, err := k.call(name, pairs...)
	k.must(err)
	return out
}

func (k *kit) gives(want, name string, pairs ...string) {
	k.Helper()
	if got := k.ok(name, pairs...); got != want {
		k.Errorf("%s %q = %q, want %q", name, pairs, got, want)
	}
}

func (k *kit) fails(want, name string, pairs ...string) {
	k.Helper()
	if out, err := k.call(name, pairs...); err == nil || !strings.Contains(err.Error(), want) {
		k.Errorf("%s %q = %q, %v; want an error with %q", name, pairs, out, err, want)
	}
}

func (k *kit) denies(name string, pairs ...string) {
	k.Helper()
	if out, err := k.call(name, pairs...); !errors.Is(err, ErrDenied) {
		k.Errorf("%s %q = %q, %v; want ErrDenied", name, pairs, out, err)
	}
}

func (k *kit) holds(name, want string) {
	k.Helper()
	if got, err := os.ReadFile(k.path(name)); err != nil || string(got) != want {
		k.Errorf("%s holds %q, %v; want %q", name, got, err, want)
	}
}

func TestAccessDecidesTheTools(t *testing.T) {
	const look, edit = "read_file list_dir glob grep", "read_file list_dir glob grep write_file* append_file* edit_file*"
	for _, c := range []struct {
		o      Options
		want   string
		caveat bool
	}{
		{Options{Access: "typo", Network: true}, look, false},
		{Options{Access: "edit"}, edit, true},
		{Options{Access: "edit", Network: true, AllowCommands: []string{"ls"}}, edit + " shell* fetch", true},
		{Options{Access: "read", Sandboxed: true}, look + " shell*", false},
		{Options{Access: "edit", Sandboxed: true, Hosts: []string{"a.example"}}, edit + " shell* fetch", false},
		{Options{Access: "edit", Sandboxed: true, Hosts: []string{"a.example"}, Offline: true}, edit + " shell*", false},
		{Options{Access: "full"}, edit + " shell* fetch", false},
	} {
		k := newKit(t, c.o)
		var names []string
		size := 0
		for _, tool := range k.tools {
			names = append(names, tool.Name+map[bool]string{true: "*"}[tool.Changes])
			size += len(tool.Name) + len(tool.Description) + len(tool.Schema)
			if !json.Valid(tool.Schema) {
				t.Errorf("bad schema %s", tool.Schema)
			}
		}
		if got := strings.Join(names, " "); got != c.want || strings.Contains(string(k.caveat), "sandbox") != c.caveat || size > 1500 {
			t.Errorf("%+v: %s in %d bytes, caveat %q", c.o, got, size, k.caveat)
		}
	}
}

func TestArgumentsAreForgivenOrCorrected(t *testing.T) {
	tool := Define("f", "", []Param{{Name: "path", Type: "string", Required: true}, {Name: "limit", Type: "integer"}},
		func(_ context.Context, a Args) (string, error) {
			return fmt.Sprint(a.String("path"), ":", a.integer("limit")), nil
		})
	for arguments, want := range map[string]string{
		`{"file_path":"a","limit":"3"}`:        "a:3",
		`"{\"fileName\":\"a\",\"limit\":3.0}"`: "a:3",
		`{"arguments":{"path":7}}`:             "7:0",
		"{\"path\":\"a\nb\",\"limit\":null}":   "a\nb:0",
		`{"path":"a","explanation":"why"}`:     "a:0",
	} {
		if got, err := tool.Run(t.Context(), arguments); got != want || err != nil {
			t.Errorf("%s = %q, %v", arguments, got, err)
		}
	}
	for _, arguments := range []string{``, `null`, `[]`, `{"path":"a`, `{"path":["a"]}`, `{"path":"a","limit":1.5}`,
		`{"path":"a","file":"b"}`, `{"path":"a","append":true}`, `{"path":"a"}{"path":"b"}`} {
		if got, err := tool.Run(t.Context(), arguments); err == nil || !strings.Contains(err.Error(), `{"path": <string>, "limit": <optional integer>}`) {
			t.Errorf("%s = %q, %v", arguments, got, err)
		}
	}
}
