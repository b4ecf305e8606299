package node

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"oyakata/internal/phrase"
	"oyakata/internal/workspace/parcel"
	"oyakata/workers"
)

// maxDeltaSize is the largest that a run's own bundle may be before the next run gets a new base.
const maxDeltaSize = 4 << 20

// taskFolder describes one of a task's folders on the hub. takes says which changes to it may come back.
func (h *Hub) taskFolder(name, workDir string, folders workers.Folders) (_ parcel.Folder, takes func(path string) bool) {
	if name == outputFolder {
		return parcel.Folder{Dir: folders.Output, Also: everyFile}, everyFile
	}
	isSecret := h.secretFiles()
	withoutSecrets := func(choose func(string) bool) func(string) bool {
		if choose == nil {
			return nil
		}
		return func(path string) bool { return choose(path) && !isSecret(filepath.Join(workDir, path)) }
	}
	folder := parcel.Folder{Dir: workDir, Project: true, KeepIndex: folders.Shared, Only: withoutSecrets(folders.Sends), Also: withoutSecrets(folders.Own)}
	return folder, withoutSecrets(folders.Takes)
}

func everyFile(string) bool { return true }

// fingerprint identifies a file by its contents. The size rules most files out without reading them.
type fingerprint struct {
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

func fingerprintOf(data []byte) fingerprint {
	return fingerprint{int64(len(data)), fmt.Sprintf("%x", sha256.Sum256(data))}
}

// secretFiles returns a test for invitations and the hub's own credentials. People do leave those in
// the project, and a node that was sent one could pass for another.
func (h *Hub) secretFiles() func(file string) bool {
	var secrets []fingerprint
	h.mu.Lock()
	credentials := h.config.Credentials
	for _, m := range h.roster.Members {
		secrets = append(secrets, m.Invitation)
	}
	h.mu.Unlock()
	if data, _ := os.ReadFile(credentials); len(data) > 0 {
		secrets = append(secrets, fingerprintOf(data))
	}
	return func(file string) bool {
		info, err := os.Lstat(file)
		if err != nil || !info.Mode().IsRegular() || !slices.ContainsFunc(secrets, func(s fingerprint) bool { return s.Size == info.Size() }) {
			return false
		}
		data, _ := os.ReadFile(file)
		return slices.Contains(secrets, fingerprintOf(data))
	}
}

// uploadFolders puts in the object store what the node needs of the run's folders.
func (r *remoteRun) uploadFolders(ctx context.Context, s *session, m member, workDir string) (shipments []shipment, err error) {
	repo, err := r.hub.repo()
	if err != nil {
		return nil, err
	}
	folders, err := r.hub.owner.Folders(r.run.Task)
	if err != nil {
		return nil, err
	}
	names := []string{workFolder}
	if folders.Output != "" {
		if os.MkdirAll(folders.Output, 0o700) != nil {
			return nil, failed(phrase.NodeNoOutputFolder)
		}
		names = append(names, outputFolder)
	}
	for _, name := range names {
		folder, _ := r.hub.taskFolder(name, workDir, folders)
		tree, err := repo.Snapshot(ctx, folder)
		if err != nil {
			return nil, err
		}
		// A base outlives its run on the node, so one is never made of what only this task may see. Each
		// node has its own, since it holds files that may since have been deleted, ignored or classified.
		baseName := ""
		if name == workFolder && folders.Own == nil {
			baseName = fmt.Sprintf("base-%.6x", sha256.Sum256([]byte(m.node+m.Instance+folders.Hidden)))
		}
		sent := shipment{Folder: name, Tree: tree}
		if err := r.uploadTree(ctx, s, m.channel, repo, baseName, &sent); err != nil {
			return nil, err
		}
		shipments = append(shipments, sent)
	}
	return shipments, nil
}

// uploadTree uploads sent.Tree, and fills in sent.Base and sent.Commit. With a baseName, it uploads
// only the difference from the base that is kept under that name.
func (r *remoteRun) uploadTree(ctx context.Context, s *session, c channel, repo *parcel.Repo, baseName string, sent *shipment) (err error) {
	if sent.Commit, err = repo.Commit(ctx, sent.Tree, ""); err != nil {
		return err
	}
	if baseName != "" {
		if sent.Base, err = r.hub.uploadBase(ctx, s, c, repo, baseName, sent.Commit); err != nil {
			return err
		}
	}
	if sent.Base != "" && sent.Base != sent.Commit {
		if sent.Commit, err = repo.Commit(ctx, sent.Tree, sent.Base); err != nil {
			return err
		}
	}
	object := sentObject(sent.Commit, r.Run)
	if err := repo.SetRef(object, sent.Commit); err != nil {
		return err
	}
	r.Objects = append(r.Objects, object)
	if sent.Commit == sent.Base {
		return nil
	}
	file := r.path("out.bundle")
	defer func() { _ = os.Remove(file) }()
	if err := repo.Bundle(ctx, file, object, sent.Base); err != nil {
		return err
	}
	if info, err := os.Stat(file); err == nil && baseName != "" && info.Size() > maxDeltaSize {
		_ = repo.DeleteRef(baseName) // so that the next run makes a new base
	}
	return s.upload(ctx, c, object, file)
}

// uploadBase returns the base that is kept under a name, once the node can fetch it. If there is none
// yet, fallback becomes the base.
func (h *Hub) uploadBase(ctx context.Context, s *session, c channel, repo *parcel.Repo, name, fallback string) (string, error) {
	h.baseMu.Lock()
	defer h.baseMu.Unlock()
	commit := repo.Ref(name)
	if commit == "" {
		commit = fallback
		if err := repo.SetRef(name, commit); err != nil {
			return "", err
		}
	}
	if s.age(ctx, c, baseObject(commit)) < retention/2 {
		return commit, nil
	}
	file := filepath.Join(h.dir, "base.bundle")
	defer func() { _ = os.Remove(file) }()
	if err := repo.Bundle(ctx, file, name, ""); err != nil {
		return "", err
	}
	return commit, s.upload(ctx, c, baseObject(commit), file)
}

// applyChanges merges a run's changes into the task's folders. Changes that are late, or that cannot
// be merged, are kept as a patch. It returns what became of any that it did not merge, and adds to
// the outcome the names of files that only this machine ignores.
func (h *Hub) applyChanges(ctx context.Context, f *runFolder, e *ending, late bool) (problems phrase.Phrase) {
	for _, c := range e.Changes {
		problems = phrase.Paragraphs(problems, h.applyChange(ctx, f, c, &e.Outcome, late))
	}
	return problems
}

func (h *Hub) applyChange(ctx context.Context, f *runFolder, c change, out *workers.Outcome, late bool) (problem phrase.Phrase) {
	unreadable := func(err error) phrase.Phrase { return phrase.NodeChangesUnreadable.With(phrase.Of(err), f.Node) }
	repo, err := h.repo()
	if err != nil {
		return unreadable(err)
	}
	folders, err := h.owner.Folders(f.name.task)
	if err != nil {
		return unreadable(err)
	}
	if err := repo.Unbundle(ctx, f.path(c.Folder+".bundle")); err != nil {
		return unreadable(err)
	}
	folder, takes := h.taskFolder(c.Folder, f.WorkDir, folders)
	allowed, ignored, err := repo.Filter(ctx, folder, c.From, c.To, takes)
	if err != nil {
		return unreadable(err)
	}
	out.LeftOut = boundNames(append(out.LeftOut, ignored...))
	patch := f.path(c.Folder + ".patch")
	problem = phrase.NodeChangesLate.With(patch)
	if !late {
		err := repo.Apply(ctx, folder, c.From, allowed)
		if err == nil {
			return phrase.Phrase{}
		}
		problem = phrase.NodeChangesNotApplied.With(phrase.Of(err), patch)
	}
	if err := repo.Patch(ctx, patch, c.From, allowed); err != nil {
		return phrase.Paragraphs(problem, phrase.NodePatchUnwritten.With(phrase.Of(err)))
	}
	return problem
}

// removeBundles frees the files and objects that an ended run no longer needs.
func (h *Hub) removeBundles(ctx context.Context, f *runFolder, e ending) {
	m, _ := h.member(f.Node)
	objects := slices.Clone(f.Objects)
	for _, c := range e.Changes {
		objects = append(objects, returnedObject(c.Folder, f.Run))
		_ = os.Remove(f.path(c.Folder + ".bundle"))
	}
	for _, object := range objects {
		if repo, err := h.repo(); err == nil {
			_ = repo.DeleteRef(object)
		}
		if s := h.currentSession(); s != nil && m.online {
			s.remove(ctx, m.channel, object)
		}
	}
}

// pruneRepo frees old bases, and the commits of tasks that gc has removed, every minute until ctx ends.
func (h *Hub) pruneRepo(ctx context.Context) {
	wanted := func(name string, age time.Duration) bool {
		first, _, _ := strings.Cut(name, "-")
		if task, err := strconv.ParseInt(first, 10, 64); err == nil {
			return exists(h.state.Task(task))
		}
		return age < retention
	}
	for sleep(ctx, time.Minute) {
		repo, err := h.repo()
		if err == nil {
			err = repo.Prune(ctx, wanted)
		}
		if err != nil && ctx.Err() == nil {
			h.log.Warn().Err(err).Msg("cannot tidy the files that were sent to nodes")
		}
	}
}
