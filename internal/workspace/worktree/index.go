package worktree

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// index is a temporary index, and a git that uses it.
type index struct {
	git
	file  string
	close func()

	classified pathSet // files that it must never read

	tree   string          // what the last scan found
	hidden map[string]bool // files in tree that a sparse checkout keeps off the disk
}

// newIndex returns an empty index of the files in dir.
func (r *repo) newIndex(dir string) (*index, error) {
	temp, remove, err := r.project.tempDir()
	if err != nil {
		return nil, err
	}
	file := filepath.Join(temp, "index")
	return &index{git: r.in(dir).withEnv("GIT_INDEX_FILE=" + file), file: file, close: remove, classified: r.classified}, nil
}

// copyFrom starts from a real index, whose record of sizes and times saves reading
// every file. Git trusts that record only for files older than the index, so the
// copy must not look newer.
func (idx *index) copyFrom(path string) error {
	from, err := os.Open(path)
	if err != nil {
		return err
	}
	defer from.Close()
	info, err := from.Stat()
	if err != nil {
		return err
	}
	to, err := os.Create(idx.file)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close(), os.Chtimes(idx.file, info.ModTime(), info.ModTime()))
}

// put sets entries, each "MODE ID\tPATH", displacing any that are in their way.
func (idx *index) put(ctx context.Context, entries []string) error {
	return idx.runWithRecords(ctx, entries, "update-index", "-z", "--index-info")
}

// add records these paths as they are on the disk, ignored or not, unless they are classified.
func (idx *index) add(ctx context.Context, paths []string) error {
	paths = slices.DeleteFunc(slices.Clone(paths), idx.classified)
	return idx.runWithRecords(ctx, paths, "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
}

func (idx *index) drop(ctx context.Context, paths []string) error {
	return idx.runWithRecords(ctx, paths, "update-index", "--force-remove", "-z", "--stdin")
}

func (idx *index) write(ctx context.Context) (err error) {
	idx.tree, err = idx.Output(ctx, "write-tree")
	return err
}

// clearFlags clears the flags that would hide a file's changes, and returns the submodules. It drops
// classified files, so that git does not read them.
func (idx *index) clearFlags(ctx context.Context) (submodules []string, err error) {
	records, err := idx.list(ctx, "ls-files", "-z", "--stage", "-v")
	if err != nil {
		return nil, err
	}
	idx.hidden = map[string]bool{}
	var flagged, classified []string
	for _, record := range records {
		head, path, _ := strings.Cut(record, "\t") // "TAG MODE ID STAGE"
		tag, entry := head[0], head[2:]
		switch {
		case idx.classified(path):
			classified = append(classified, path)
		case strings.HasPrefix(entry, modeSubmodule):
			submodules = append(submodules, path)
		case (tag == 'S' || tag == 's') && !isFile(idx.Dir, path):
			idx.hidden[path] = true
		case tag == 'S' || tag == 's' || tag == 'h':
			flagged = append(flagged, entry+"\t"+path)
		}
	}
	if err := idx.drop(ctx, classified); err != nil {
		return nil, err
	}
	return submodules, idx.put(ctx, flagged)
}

// addAll is `git add --all`, except that it only lists nested repositories, each
// with a final slash: git would record a bare pointer to one, or fail.
func (idx *index) addAll(ctx context.Context) (nested []string, err error) {
	if err := idx.run(ctx, "add", "--update"); err != nil {
		// A file that is replaced just as git reads it fails the command.
		if err := idx.run(ctx, "add", "--update"); err != nil {
			return nil, err
		}
	}
	return idx.addUntracked(ctx)
}

func (idx *index) addUntracked(ctx context.Context) (nested []string, err error) {
	paths, err := idx.list(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	var files []string
	for _, path := range paths {
		if strings.HasSuffix(path, "/") {
			nested = append(nested, path)
		} else {
			files = append(files, path)
		}
	}
	return nested, idx.add(ctx, files)
}

// addNested adds the files of nested repositories. Git takes a folder for a plain
// one as soon as the index has an entry under it, so each gets a placeholder.
func (idx *index) addNested(ctx context.Context, nested []string) error {
	if len(nested) == 0 {
		return nil
	}
	empty, err := idx.Output(ctx, "hash-object", "-w", "--stdin")
	if err != nil {
		return err
	}
	placeholders := map[string]bool{}
	for len(nested) > 0 {
		var entries []string
		for _, dir := range nested {
			path := dir + ".oyakata-placeholder"
			if !placeholders[path] {
				placeholders[path] = true
				entries = append(entries, "100644 "+empty+"\t"+path)
			}
		}
		if len(entries) == 0 {
			break // only names that git refuses are left
		}
		if err := idx.put(ctx, entries); err != nil {
			return err
		}
		if nested, err = idx.addUntracked(ctx); err != nil {
			return err
		}
	}
	return idx.drop(ctx, slices.Collect(maps.Keys(placeholders)))
}
