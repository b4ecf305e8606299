package parcel

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/gitrepo"
	"oyakata/internal/workspace/gitcmd"
)

// projectGit runs git in the folder's own repository, with the user's settings. Having no repository
// is not an error, but having one that cannot be read is: without its rules, ignored files would be sent.
func (r *Repo) projectGit(ctx context.Context, c call, args ...string) (string, error) {
	out, err := runGit(ctx, gitcmd.Git{Dir: c.folder, Env: r.env, Config: []string{"core.fsmonitor=false"}, Stdin: c.input}, args...)
	if err != nil && strings.Contains(err.Error(), "not a git repository (or any") {
		return "", nil
	}
	return out, err
}

// list returns the files that git would track, with those of nested repositories as plain files.
func (r *Repo) list(ctx context.Context, c call, project bool) (files []string, err error) {
	args := []string{"ls-files", "-z", "--cached", "--others", "--exclude-standard"}
	out := ""
	if project {
		c.index = "" // having been sent before does not make a file tracked
		out, err = r.projectGit(ctx, c, args...)
	}
	if out == "" && err == nil {
		out, err = r.git(ctx, c, args...)
	}
	if err != nil {
		return nil, err
	}
	linked := map[string]bool{}
	for _, path := range gitcmd.Split(out) {
		full := filepath.Join(c.folder, path)
		switch info, err := os.Lstat(full); {
		case err != nil, behindLink(c.folder, path, linked): // deleted
		case info.IsDir():
			if _, nested := gitrepo.At(full); !nested || full == c.folder {
				continue // it has replaced a file, and what it holds is listed too
			}
			inner, err := r.list(ctx, call{folder: full}, project)
			if err != nil {
				return nil, err
			}
			for _, name := range inner {
				files = append(files, strings.TrimSuffix(path, "/")+"/"+name)
			}
		case info.Mode().IsRegular() || info.Mode()&fs.ModeSymlink != 0:
			files = append(files, path)
		}
	}
	return files, nil
}

// behindLink reports whether one of a path's folders has become a symbolic link.
func behindLink(root, path string, known map[string]bool) bool {
	dir := filepath.Dir(filepath.Clean(path))
	if _, ok := known[dir]; !ok && dir != "." {
		info, err := os.Lstat(filepath.Join(root, dir))
		known[dir] = err == nil && !info.IsDir() || behindLink(root, dir, known)
	}
	return known[dir]
}

// ignoredOnlyHere returns which of these new files are ignored by a rule that the other machine did not
// have: one in a folder above, in .git/info/exclude or in the user's settings.
func (r *Repo) ignoredOnlyHere(ctx context.Context, f Folder, paths []string) (map[string]bool, error) {
	linked := map[string]bool{}
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return f.Also != nil && f.Also(path) || behindLink(f.Dir, path, linked) })
	if !f.Project || len(paths) == 0 {
		return nil, nil
	}
	for i := range paths {
		paths[i] = "./" + paths[i] // git would read a leading colon as pathspec magic
	}
	c := call{folder: f.Dir, input: gitcmd.Join(paths)}
	args := []string{"check-ignore", "-z", "--no-index", "--stdin"}
	// A project that the repository around it ignores as a whole goes by its own rules alone.
	if own, err := r.projectGit(ctx, c, "ls-files", "--cached", "--others", "--exclude-standard"); own == "" || err != nil {
		return nil, err
	}
	all, err := r.projectGit(ctx, c, args...)
	if noneIgnored := err == nil && all == "" || gitcmd.ExitCode(err) == 1; noneIgnored {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	ignored := map[string]bool{}
	for _, path := range gitcmd.Split(all) {
		ignored[strings.TrimPrefix(path, "./")] = true
	}
	ignoredThere, _ := r.git(ctx, c, args...) // it exits with 1 if there are none
	for _, path := range gitcmd.Split(ignoredThere) {
		delete(ignored, strings.TrimPrefix(path, "./"))
	}
	return ignored, ctx.Err()
}
