package sandbox

import (
	"context"
	"debug/elf"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"oyakata/internal/phrase"
)

// showProgram makes sure that the sandbox can run a program, and returns the path to run it by.
func (v *view) showProgram(ctx context.Context, program string) (string, error) {
	if v.profile.Base == System { // Show says what there is to run
		return program, nil
	}
	var supervisor string
	if v.profile.supervised() {
		supervisor, _ = realPath(v.profile.Supervisor)
		if v.top(supervisor).kind == private { // the `oyakata` on an agent's PATH is a link to it
			v.add(shown, supervisor, supervisor)
		}
		if program == ownImage {
			return program, nil
		}
	}
	file, err := realPath(program)
	if err != nil {
		return "", phrase.Errorf("find the program: %w", err)
	}
	top := v.top(file)
	switch {
	case top.masks() && file == supervisor:
		return ownImage, nil
	case top.masks():
		return "", phrase.Errorf("%s lies in %s, which is hidden from this agent: move it elsewhere", program, top.at)
	case v.profile.Base == Empty:
		return v.showWithLibraries(ctx, file, filepath.Base(program))
	case top.kind == private:
		v.add(shown, file, file)
		// A program from npm needs its packages, and the node beside its link.
		if root, _, fromNPM := strings.Cut(file, "/node_modules/"); fromNPM {
			v.showIfPrivate(root + "/node_modules")
			v.showIfPrivate(filepath.Dir(program))
		}
	}
	if v.canFollow(program) { // a script learns its name from the path
		return program, nil
	}
	return file, nil
}

// showIfPrivate shows a folder that lies within a private one, unless that would undo another rule.
func (v *view) showIfPrivate(folder string) {
	folder, err := realPath(folder)
	if err != nil || v.top(folder).kind != private {
		return
	}
	if !slices.ContainsFunc(v.layers, func(l layer) bool { return l.kind != shown && Within(l.at, folder) }) {
		v.add(shown, folder, folder)
	}
}

// canFollow reports whether a path, and each link that it leads through, is in sight.
func (v *view) canFollow(path string) bool {
	for range maxLinks {
		folder, err := realPath(filepath.Dir(path))
		if err != nil || v.top(path).opaque() || v.top(filepath.Join(folder, filepath.Base(path))).opaque() {
			return false
		}
		target, err := os.Readlink(path)
		if err != nil {
			return true // not a link
		}
		path = absolute(folder, target)
	}
	return false
}

// showWithLibraries puts a compiled program in an Empty sandbox, and returns a path to it that ends in
// name, since a program may go by the name that it is called by.
func (v *view) showWithLibraries(ctx context.Context, file, name string) (string, error) {
	libraries, err := sharedLibraries(ctx, file)
	if err != nil {
		return "", phrase.Errorf("%w: cannot list the libraries of %s: %w", ErrUnavailable, file, err)
	}
	v.add(shown, file, file)
	for _, library := range libraries {
		v.showUnresolved(library)
	}
	called := filepath.Join("/program", name)
	v.add(link, called, file)
	v.add(link, ownImage, file) // the loader finds $ORIGIN through this
	return called, nil
}

// librariesOf holds what sharedLibraries has found for each program.
var librariesOf sync.Map

// sharedLibraries asks the program's own loader which files it needs, as ldd
// does. A static program needs none.
func sharedLibraries(ctx context.Context, program string) ([]string, error) {
	if files, known := librariesOf.Load(program); known {
		return files.([]string), nil
	}
	file, err := elf.Open(program)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	i := slices.IndexFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
	if i < 0 {
		return nil, nil
	}
	name, err := io.ReadAll(file.Progs[i].Open())
	if err != nil {
		return nil, err
	}
	loader := strings.TrimRight(string(name), "\x00")
	list := exec.CommandContext(ctx, loader, "--list", program)
	list.Env = []string{}
	out, err := list.Output()
	if err != nil {
		return nil, err
	}
	files := []string{loader, "/etc/ld.so.cache"}
	for line := range strings.Lines(string(out)) {
		// "libc.so.6 => /lib/libc.so.6 (0x00007f…)"
		from, to := strings.Index(line, "/"), strings.LastIndex(line, " (0x")
		if from >= 0 && from < to {
			files = append(files, line[from:to])
		}
	}
	slices.Sort(files)
	files = slices.Compact(files)
	librariesOf.Store(program, files)
	return files, nil
}
