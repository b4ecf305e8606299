package gemma

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"oyakata/internal/api"
)

// place is a folder or file that the tools can reach.
type place struct {
	path string
	name string // as the model writes it; empty if the model writes paths relative to it
}

func placesOf(job api.AgentJob) []place {
	places := []place{{path: job.WorkDir}}
	if job.Output == "" {
		return places
	}
	places = append(places, place{path: job.Output})
	for _, path := range job.Writable {
		if rel, err := filepath.Rel(job.WorkDir, path); err != nil || !filepath.IsLocal(rel) {
			places = append(places, place{path, path})
		}
	}
	return places
}

// existingPaths lists the files and folders in places. It returns nil for both if the list could not
// be complete: there are more than maxListedPaths, or one is a symbolic link.
func existingPaths(places []place) (files, folders []string) {
	for _, p := range places {
		top, err := filepath.EvalSymlinks(p.path)
		if err != nil {
			continue
		}
		err = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			rel, _ := filepath.Rel(top, path)
			switch name := filepath.Join(p.name, rel); {
			case errors.Is(err, fs.ErrPermission): // such as a folder that is masked
			case err != nil:
				return err
			case len(files)+len(folders) > maxListedPaths || entry.Type()&fs.ModeSymlink != 0:
				return fs.ErrInvalid
			case slices.Contains(files, name), slices.Contains(folders, name):
			case !entry.IsDir():
				files = append(files, name)
			case entry.Name() == ".git":
				return fs.SkipDir
			default:
				folders = append(folders, name)
			}
			return nil
		})
		if err != nil {
			return nil, nil
		}
	}
	return files, folders
}
