package config_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"oyakata/cmd/internal/config"
)

// tree makes a folder with a/b inside it, and the files.
func tree(t *testing.T, files map[string]string) string {
	t.Helper()
	top, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	if err := os.MkdirAll(filepath.Join(top, "a", "b"), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		path := filepath.Join(top, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return top
}

func hadFile(folder string) bool {
	_, err := os.Stat(filepath.Join(folder, "had-file"))
	return err == nil
}

func TestFind(t *testing.T) {
	type files = map[string]string
	const ours = "master_agent: codex\n"
	for name, tt := range map[string]struct {
		files      files
		root, path string
	}{
		"no file":                      {nil, "a/b", ""},
		"git work tree":                {files{"a/.git/HEAD": "ref: refs/heads/main", "a/.git/objects/x": "", "a/.git/refs/x": ""}, "a", ""},
		"a .git that is no repository": {files{"a/.git/x": ""}, "a/b", ""},
		"a file that was removed":      {files{"AGENT.yaml": "", "a/had-file": ""}, "a", ""},
		"nearest parent":               {files{"AGENT.yaml": "", "a/AGENT.yaml": ""}, "a", "a/AGENT.yaml"},
		"above a work tree":            {files{"AGENT.yaml": "", "a/.git": ""}, "", "AGENT.yaml"},
		"broken file":                  {files{"a/AGENT.yaml": "\x00[:"}, "a", "a/AGENT.yaml"},
		"YAML before Markdown":         {files{"a/AGENT.yaml": "", "a/AGENT.md": ours}, "a", "a/AGENT.yaml"},
		"front matter":                 {files{"AGENT.yaml": "", "a/AGENT.md": "\ufeff---\r\nbad: [\r\n---\r\n"}, "a", "a/AGENT.md"},
		"unopened front matter":        {files{"a/AGENT.md": ours + "---\nNotes"}, "a", "a/AGENT.md"},
		"another tool's Markdown":      {files{"AGENT.yaml": "", "a/AGENT.md": "# Rules\nBe kind.\n---\nMore"}, "", "AGENT.yaml"},
		"AGENT.yml":                    {files{"a/AGENT.yml": ""}, "a", "a/AGENT.yml"},
		"Notepad's suffix":             {files{"a/AGENT.yaml.txt": ours}, "a", "a/AGENT.yaml.txt"},
		"lower case":                   {files{"a/agent.yaml": "master_agnet: codex"}, "a", "a/agent.yaml"},
		"another tool's YAML":          {files{"AGENT.yaml": "", "a/agent.yaml": "kind: Pod"}, "", "AGENT.yaml"},
	} {
		t.Run(name, func(t *testing.T) {
			top := tree(t, tt.files)
			link := filepath.Join(t.TempDir(), "link")
			if err := os.Symlink(filepath.Join(top, "a", "b"), link); err != nil {
				t.Fatal(err)
			}
			root, path, err := config.Find(link, hadFile)
			if err != nil {
				t.Fatal(err)
			}
			equal(t, "root", root, filepath.Join(top, tt.root))
			equal(t, "path", strings.TrimPrefix(path, top+"/"), tt.path)
		})
	}
}

func TestFindNeedsAFolder(t *testing.T) {
	top := tree(t, map[string]string{"file": ""})
	for _, name := range []string{"file", "missing"} {
		if _, _, err := config.Find(filepath.Join(top, name), hadFile); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func TestLoadMarkdown(t *testing.T) {
	for source, want := range map[string][]string{
		"---\nmaster_agent: codex\n---\nBe brief.\n": {"codex", "Be brief."},
		"# Rules\nBe brief.\n":                       {"auto", "# Rules\nBe brief."},
	} {
		c, err := config.Load(filepath.Join(tree(t, map[string]string{"AGENT.md": source}), "AGENT.md"))
		if err != nil {
			t.Fatal(err)
		}
		equal(t, source, []string{c.Master.Name, c.Notes}, want)
	}
}

func TestLoadRefuses(t *testing.T) {
	top := tree(t, map[string]string{"AGENT.yaml": "", "AGENT.yml": "", "big": strings.Repeat("#", 300_000)})
	for name, want := range map[string]string{
		"AGENT.yaml": "AGENT.yml: this file is not read, because AGENT.yaml is beside it",
		"big":        "it is larger than 256KiB",
		"a":          "it is not a regular file",
		"missing":    "no such file",
	} {
		if _, err := config.Load(filepath.Join(top, name)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", name, err, want)
		}
	}
}
