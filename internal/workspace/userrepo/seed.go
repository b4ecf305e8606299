package userrepo

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/gitrepo"
	"oyakata/internal/workspace/gitcmd"
)

// Seed is what a copy's repository starts with. It has no objects of its own, and borrows them.
type Seed struct {
	Head  string            // the commit that is checked out, or ""
	Files map[string]string // by their names in .git
	// Index lists the index and the files that it needs. Git never changes one in place, so they can be
	// linked. It records sizes and times that the copy's files have too, so git need not read those.
	Index []string
}

// copiedSettings are those that a copy's repository takes over. None names a program or a folder.
var copiedSettings = strings.Fields(`user.name user.email init.defaultbranch extensions.objectformat extensions.partialclone
	core.autocrlf core.eol core.filemode core.ignorecase core.precomposeunicode core.symlinks core.sparsecheckout core.sparsecheckoutcone
	remote.*.url remote.*.pushurl remote.*.fetch remote.*.promisor remote.*.partialclonefilter branch.*.remote branch.*.merge
	submodule.*.url submodule.*.active`)

var configEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// Config returns the configuration of a copy's repository.
func (s Settings) Config() string {
	// The copy's files have other inodes and another owner than those that the index describes.
	config := "[core]\n\trepositoryformatversion = 1\n\tcheckstat = minimal\n\ttrustctime = false\n[gc]\n\tauto = 0\n"
	var copied Settings
	for _, one := range s {
		if slices.Contains(copiedSettings, one.pattern()) {
			copied = copied.With(one.name, withoutCredentials(one.value))
		}
	}
	return config + copied.Text()
}

func (one setting) parts() (section, subsection, key string) {
	section, rest, _ := strings.Cut(one.name, ".")
	dot := strings.LastIndex(rest, ".")
	return section, rest[:max(dot, 0)], rest[dot+1:]
}

// pattern returns the name with * in place of any subsection.
func (one setting) pattern() string {
	if section, subsection, key := one.parts(); subsection != "" {
		return section + ".*." + key
	}
	return one.name
}

// Matching returns the names that fit one of the patterns, such as filter.*.clean, with their values in force.
// It leaves out those that are empty.
func (s Settings) Matching(patterns ...string) map[string]string {
	found := map[string]string{}
	for _, one := range s {
		if slices.Contains(patterns, one.pattern()) {
			found[one.name] = one.value
		}
	}
	maps.DeleteFunc(found, func(_, value string) bool { return value == "" })
	return found
}

// commandSettings are those whose values git runs in the course of everyday commands.
var commandSettings = strings.Fields(`filter.*.clean filter.*.smudge filter.*.process diff.external diff.*.command diff.*.textconv merge.*.driver
	core.fsmonitor core.sshcommand core.askpass core.pager core.editor gpg.program gpg.*.program credential.helper credential.*.helper`)

// Commands returns the commands that git runs by itself. If a filter other than that of LFS is among them,
// hasFilter is true: which files go through it may then be what keeps a secret out of commits.
func (s Settings) Commands() (commands []string, hasFilter bool) {
	for name, command := range s.Matching(commandSettings...) {
		commands = append(commands, strings.TrimPrefix(command, "!"))
		hasFilter = hasFilter || strings.HasPrefix(name, "filter.") && !strings.HasPrefix(name, "filter.lfs.")
	}
	return commands, hasFilter
}

// Text returns s as a file of git's.
func (s Settings) Text() string {
	var text strings.Builder
	for _, one := range s {
		header, subsection, key := one.parts()
		if subsection != "" {
			header += ` "` + configEscapes.Replace(subsection) + `"`
		}
		fmt.Fprintf(&text, "[%s]\n\t%s = \"%s\"\n", header, key, configEscapes.Replace(one.value))
	}
	return text.String()
}

// With returns s with more names and values, which override its own.
func (s Settings) With(pairs ...string) Settings {
	s = slices.Clip(s)
	for pair := range slices.Chunk(pairs, 2) {
		s = append(s, setting{pair[0], pair[1]})
	}
	return s
}

// Without returns s less the settings whose names have one of these beginnings.
func (s Settings) Without(beginnings ...string) Settings {
	return slices.DeleteFunc(slices.Clone(s), func(one setting) bool {
		return slices.ContainsFunc(beginnings, func(beginning string) bool { return strings.HasPrefix(one.name, beginning) })
	})
}

// withoutCredentials returns a web address without its user and password, either of which may be a token.
func withoutCredentials(value string) string {
	u, err := url.Parse(value)
	if err != nil || u.User == nil || !strings.HasPrefix(u.Scheme, "http") {
		return value
	}
	u.User = nil
	return u.String()
}

// Seed returns a repository like r as it is now, with its branches, tags and index.
func (r Repo) Seed(ctx context.Context, s Settings) (seed Seed, err error) {
	seed.Files = map[string]string{"config": s.Config(), "info/exclude": r.Excludes(s)}
	refs, err := r.Output(ctx, "for-each-ref", "--format=%(HEAD)%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes")
	if err != nil {
		return seed, err
	}
	var packed strings.Builder
	for line := range strings.Lines(refs + "\n") {
		if id, name, ok := strings.Cut(line[1:], " "); ok {
			packed.WriteString(line[1:])
			if line[0] == '*' {
				seed.Head, seed.Files["HEAD"] = id, "ref: "+name
			}
		}
	}
	seed.Files["packed-refs"] = packed.String()
	if seed.Head == "" { // it is on no branch, or on one with no commit
		if seed.Head, err = r.Head(ctx); seed.Head != "" {
			seed.Files["HEAD"] = seed.Head + "\n"
		} else if err == nil {
			seed.Files["HEAD"], err = r.symbolicHead(ctx)
		}
	}
	for name, dir := range map[string]string{"shallow": r.Common, "info/attributes": r.Common, "info/sparse-checkout": r.GitDir} {
		if data, err := os.ReadFile(filepath.Join(dir, name)); err == nil {
			seed.Files[name] = string(data)
		}
	}
	entries, _ := os.ReadDir(r.GitDir)
	for _, entry := range entries {
		if entry.Name() == "index" || strings.HasPrefix(entry.Name(), "sharedindex.") {
			seed.Index = append(seed.Index, filepath.Join(r.GitDir, entry.Name()))
		}
	}
	return seed, err
}

// symbolicHead returns the content of a HEAD that is on r's branch, or on main if r is on none.
func (r Repo) symbolicHead(ctx context.Context) (string, error) {
	branch, err := r.Output(ctx, "symbolic-ref", "--quiet", "HEAD")
	if gitcmd.ExitCode(err) == 1 {
		branch, err = "refs/heads/main", nil
	}
	return "ref: " + branch + "\n", err
}

// ObjectFolders returns the folder of a repository's objects, and those that it borrows from in turn.
func ObjectFolders(r gitrepo.Repo) []string {
	const most = 32 // ends a loop
	folders := []string{filepath.Join(r.Common, "objects")}
	for i := 0; i < len(folders) && len(folders) < most; i++ {
		data, _ := os.ReadFile(filepath.Join(folders[i], "info", "alternates")) // most have none
		for line := range strings.Lines(string(data)) {
			folder := strings.TrimSuffix(line, "\n")
			if !filepath.IsAbs(folder) {
				folder = filepath.Join(folders[i], folder)
			}
			if info, err := os.Stat(folder); err == nil && info.IsDir() && !slices.Contains(folders, folder) {
				folders = append(folders, folder)
			}
		}
	}
	return folders
}
