// Package secretfile finds the files in which a project keeps its secrets out of git, such as .env, and masks
// those secrets. A project still starts with the masked file, since every name and plain setting is kept.
package secretfile

import (
	"context"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/environ"
	"oyakata/internal/gitrepo"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/internal/workspace/userrepo"
)

// maxDepth is how many folders below the top are searched.
const maxDepth = 5

// unsearched are the folders of git and of installed packages, whose keys are not the user's.
var unsearched = []string{".git", "node_modules", "site-packages", "vendor"}

var (
	// dotEnvName matches files that are secret unless git tracks them.
	dotEnvName = text.Regexp(`^\.env([._-].*)?$|^\.envrc$|^\.dev\.vars$`)
	// templateName matches those of them that are written to be committed.
	templateName = text.Regexp(`[._-](example|sample|template|dist|defaults|test|ci)$`)
	// credentialsName matches files that are secret only if git ignores them. One that is merely
	// uncommitted may be a new fixture of a test.
	credentialsName = text.Regexp(`\.(env|pem|key|p12|pfx|tfvars|tfstate|tfstate\.backup)$|^id_(rsa|ecdsa|ed25519)$|^\.(npmrc|pypirc|netrc|git-credentials)$|` +
		`(secret|credential|service.?account|^auth\.|^token\.|^local\.settings\.).*(json|ya?ml|toml|ini|properties)$`)
)

// mayHoldSecrets reports whether a name matches the patterns above. Source files, documents and images never
// count, which spares most names the regular expressions.
func mayHoldSecrets(name string) bool {
	name = strings.ToLower(name)
	switch path.Ext(name) {
	case ".go", ".js", ".ts", ".tsx", ".py", ".rs", ".java", ".c", ".h", ".md", ".txt", ".png", ".jpg":
		return false
	}
	return dotEnvName().MatchString(name) || credentialsName().MatchString(name)
}

// Find returns the files of secrets under top, by their paths from it. The value says whether git ignores
// the file. env is the operator's.
func Find(ctx context.Context, top string, env []string) (isIgnored map[string]bool, err error) {
	// As for a private copy, a repository above top counts only if top is a part of it.
	program, noGit := environ.LookPath(env, "git")
	outermost := top
	if around, isPart, _ := userrepo.Around(ctx, program, env, top); isPart {
		outermost = around.Top
	}
	byRepository := map[string][]candidate{}
	for _, c := range search(top, top, 0) {
		repo, _ := gitrepo.Around(filepath.Dir(c.path))
		if noGit != nil || !strings.HasPrefix(repo.Top+"/", outermost+"/") {
			repo.Top = ""
		}
		byRepository[repo.Top] = append(byRepository[repo.Top], c)
	}
	isIgnored = map[string]bool{}
	for repoTop, candidates := range byRepository {
		tracked, ignored, err := askGit(ctx, program, repoTop, env, candidates)
		if err != nil {
			return nil, phrase.Errorf("cannot tell which of the project's files hold secrets: %w", err)
		}
		for _, c := range candidates {
			if ignored[c.path] || c.isDotEnv && !tracked[c.path] {
				isIgnored[strings.TrimPrefix(c.path, top+"/")] = ignored[c.path]
			}
		}
	}
	return isIgnored, nil
}

// Read returns enough of a file under top for Mask. found is false if it cannot be opened.
func Read(top, name string) (content string, found bool, err error) {
	info, missing := os.Lstat(filepath.Join(top, name))
	if missing != nil || !info.Mode().IsRegular() {
		return "", false, nil //nolint:nilerr // nor could a task read it
	}
	file, unreadable := os.OpenInRoot(top, name)
	if unreadable != nil {
		return "", false, nil //nolint:nilerr // likewise
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxSize+1))
	return string(data), true, err
}

// candidate is a file with the name of a file of secrets, or one in the project that a link of that name leads to.
type candidate struct {
	path     string
	isDotEnv bool
}

func search(top, dir string, depth int) (found []candidate) {
	folder, err := os.Open(dir)
	if err != nil { // nor could a task read it
		return nil
	}
	entries, _ := folder.ReadDir(-1)
	folder.Close()
	for _, entry := range entries {
		name := entry.Name()
		switch {
		case entry.IsDir() && depth < maxDepth && !slices.Contains(unsearched, name):
			found = append(found, search(top, filepath.Join(dir, name), depth+1)...)
		case !entry.IsDir() && mayHoldSecrets(name):
			target, err := filepath.EvalSymlinks(filepath.Join(dir, name))
			if err == nil && strings.HasPrefix(target, top+"/") {
				found = append(found, candidate{target, dotEnvName().MatchString(name) && !templateName().MatchString(name)})
			}
		}
	}
	return found
}

// askGit returns the candidates that the repository at top tracks, and those that it ignores. Without a
// top, there are none.
func askGit(ctx context.Context, program, top string, env []string, candidates []candidate) (tracked, ignored map[string]bool, err error) {
	if top == "" {
		return nil, nil, nil
	}
	repo, _ := userrepo.At(program, env, top)
	tracked, ignored = map[string]bool{}, map[string]bool{}
	const perCommand = 200 // paths, so that the command line stays short
	for some := range slices.Chunk(candidates, perCommand) {
		args := []string{"--literal-pathspecs", "ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard", "--"}
		for _, c := range some {
			args = append(args, c.path)
			ignored[c.path] = true // unless it is listed
		}
		records, err := repo.List(ctx, args...)
		if err != nil {
			return nil, nil, err
		}
		for _, record := range records {
			tag, name, _ := strings.Cut(record, " ")
			tracked[filepath.Join(top, name)], ignored[filepath.Join(top, name)] = tag != "?", false
		}
	}
	return tracked, ignored, nil
}
