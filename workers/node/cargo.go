package node

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/workspace/parcel"
	"oyakata/workers"
)

// smallDelta is the size up to which a run's own bundle is never reason to renew the base.
const smallDelta = 4 << 20

// folder is one of a task's folders on the hub.
func (h *Hub) folder(name, workDir string, f workers.Folders) (_ parcel.Folder, takes func(string) bool) {
	all := func(string) bool { return true }
	if name == outputFolder {
		return parcel.Folder{Dir: f.Output, Also: all}, all
	}
	secret := h.secretFiles()
	less := func(choose func(string) bool) func(string) bool {
		if choose == nil {
			return nil
		}
		return func(path string) bool { return choose(path) && !secret(filepath.Join(workDir, path)) }
	}
	return parcel.Folder{Dir: workDir, Project: true, Lasting: f.Shared, Carries: less(f.Sends), Also: less(f.Own)}, less(f.Takes)
}

// fingerprint knows a file by its contents, and rules most out by their size alone.
type fingerprint struct {
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

func fingerprintOf(data []byte) fingerprint {
	return fingerprint{int64(len(data)), fmt.Sprintf("%x", sha256.Sum256(data))}
}

// secretFiles returns a test for invitations and the hub's own credentials, which people do leave in
// the project, and with which one node could pass for another.
func (h *Hub) secretFiles() func(file string) bool {
	h.mu.Lock()
	credentials, secrets := h.config.Credentials, []fingerprint{}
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

// pack puts in the object store what the node needs of the run's folders.
func (r *remote) pack(ctx context.Context, s *session, c channel, instance, workDir string) (shipments []shipment, err error) {
	repo, err := r.repo()
	if err != nil {
		return nil, err
	}
	folders, err := r.owner.Folders(r.run.Task)
	if err != nil {
		return nil, err
	}
	names := []string{workFolder}
	if folders.Output != "" {
		if names = append(names, outputFolder); os.MkdirAll(folders.Output, 0o700) != nil {
			return nil, errors.New("its output folder could not be made")
		}
	}
	for _, name := range names {
		f, _ := r.folder(name, workDir, folders)
		out, base := shipment{Folder: name}, ""
		if out.Tree, err = repo.Snapshot(ctx, f); err != nil {
			return nil, err
		}
		// A base outlives its run on the node, so one is never made of what only this task may see. Each
		// node has its own, since it holds files that may since have been deleted, ignored or classified.
		if name == workFolder && folders.Own == nil {
			base = fmt.Sprintf("base-%.6x", sha256.Sum256([]byte(c.node+instance+folders.Hidden)))
		}
		if err := r.ship(ctx, s, c, repo, base, &out); err != nil {
			return nil, err
		}
		shipments = append(shipments, out)
	}
	return shipments, nil
}

// ship sends a tree as its difference from the base kept under a name, if there is such a name.
func (r *remote) ship(ctx context.Context, s *session, c channel, repo *parcel.Repo, base string, out *shipment) (err error) {
	if out.Commit, err = repo.Commit(ctx, out.Tree, ""); err != nil {
		return err
	}
	whole := out.Commit
	if base != "" {
		if out.Base, err = r.sendBase(ctx, s, c, repo, base, whole); err != nil {
			return err
		}
	}
	if out.Base != "" && out.Base != whole {
		if out.Commit, err = repo.Commit(ctx, out.Tree, out.Base); err != nil {
			return err
		}
	}
	object, file := outObject(out.Commit, r.rec.Run), r.path("out.bundle")
	if err := repo.Keep(object, out.Commit); err != nil {
		return err
	}
	if r.rec.Objects = append(r.rec.Objects, object); out.Commit == out.Base {
		return nil
	}
	defer func() { _ = os.Remove(file) }()
	if err := repo.Bundle(ctx, file, object, out.Base); err != nil {
		return err
	}
	if info, err := os.Stat(file); err == nil && base != "" && info.Size() > smallDelta {
		_ = repo.Keep(base, "") // the next run begins a new one
	}
	return s.upload(ctx, c, object, file)
}

// sendBase returns the base, which is fallback if there is none yet, once the node can fetch it.
func (h *Hub) sendBase(ctx context.Context, s *session, c channel, repo *parcel.Repo, name, fallback string) (string, error) {
	h.basing.Lock()
	defer h.basing.Unlock()
	commit := repo.Kept(name)
	if commit == "" {
		commit = fallback
		if err := repo.Keep(name, commit); err != nil {
			return "", err
		}
	}
	if s.age(ctx, c, baseObject(commit)) < keptFor/2 {
		return commit, nil
	}
	file := filepath.Join(h.dir, "base.bundle")
	defer func() { _ = os.Remove(file) }()
	if err := repo.Bundle(ctx, file, name, ""); err != nil {
		return "", err
	}
	return commit, s.upload(ctx, c, baseObject(commit), file)
}

// finish brings an ended run's changes into the task's folders.
func (r *remote) finish(ctx context.Context) (out workers.Outcome, over bool, err error) {
	var e ending
	if err := load(r.path(endingFile), &e); err != nil {
		return out, false, err
	}
	out = e.Outcome
	if problem := r.unpack(ctx, r.run.Dir, r.run.Task, r.rec, e, true); ctx.Err() != nil {
		return out, false, ctx.Err()
	} else if problem != "" {
		out.Reason, out.Failure = cmp.Or(out.Reason, api.ReasonError), phrase.Paragraphs(phrase.Text(problem), out.Failure)
	}
	out.Finished = time.Time{} // the node's clock is not the hub's
	if err := save(r.path(outcomeFile), out); err != nil {
		return out, false, err
	}
	r.clear(ctx, r.run.Dir, r.rec, e)
	return out, true, nil
}

// unpack applies a run's changes, or keeps them as a patch. It says what became of any that it did not apply.
func (h *Hub) unpack(ctx context.Context, dir string, task int64, rec record, e ending, apply bool) (problems string) {
	for _, c := range e.Changes {
		repo, err := h.repo()
		folders, foldersErr := h.owner.Folders(task)
		bundle := filepath.Join(dir, c.Folder+".bundle")
		f, takes := h.folder(c.Folder, rec.WorkDir, folders)
		if err = cmp.Or(err, foldersErr); err == nil {
			err = repo.Unbundle(ctx, bundle)
		}
		if err == nil {
			c.To, err = repo.Sift(ctx, f, c.From, c.To, takes)
		}
		if err != nil {
			problems += fmt.Sprintf("its changes could not be read (%v), and are still on node %s\n", err, rec.Node)
			continue
		}
		why := "came too late to be applied"
		if apply {
			if err = repo.Apply(ctx, f, c.From, c.To); err == nil {
				continue
			}
			why = "were not applied, because " + err.Error()
		}
		patch := filepath.Join(dir, c.Folder+".patch")
		problems += fmt.Sprintf("its changes %s. They are in %s, for git apply\n", why, patch)
		if err := repo.Patch(ctx, patch, c.From, c.To); err != nil {
			problems += fmt.Sprintf("that file could not be written: %v\n", err)
		}
	}
	return strings.TrimSpace(problems)
}

// clear frees what a run no longer needs.
func (h *Hub) clear(ctx context.Context, dir string, rec record, e ending) {
	m, _ := h.member(rec.Node)
	objects := rec.Objects
	for _, c := range e.Changes {
		objects = append(objects, backObject(c.Folder, rec.Run))
		_ = os.Remove(filepath.Join(dir, c.Folder+".bundle"))
	}
	for _, object := range objects {
		if repo, err := h.repo(); err == nil {
			_ = repo.Keep(object, "")
		}
		if s := h.current(); s != nil && m.online {
			s.remove(ctx, m.channel, object)
		}
	}
}

// tidy frees, until ctx ends, what is kept for tasks that gc has removed, and old bases.
func (h *Hub) tidy(ctx context.Context) {
	wanted := func(name string, age time.Duration) bool {
		first, _, _ := strings.Cut(name, "-")
		if task, err := strconv.ParseInt(first, 10, 64); err == nil {
			return exists(h.state.Task(task))
		}
		return age < keptFor
	}
	for sleep(ctx, time.Minute); ctx.Err() == nil; sleep(ctx, time.Minute) {
		repo, err := h.repo()
		if err == nil {
			err = repo.Tidy(ctx, wanted)
		}
		if err != nil && ctx.Err() == nil {
			h.log.Warn().Err(err).Msg("cannot tidy the files that were sent to nodes")
		}
	}
}
