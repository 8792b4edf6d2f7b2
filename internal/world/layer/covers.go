package layer

import (
	"path/filepath"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/world/filetree"
)

// kernelFolders hold no files.
var kernelFolders = []string{"/proc", "/sys", "/dev"}

// machine is what decides where layers go.
type machine struct {
	mounts     []string
	subfolders func(folder string) []string
	// rights says whether a folder can be written and laid over, and whether both its user and its group are ours.
	rights func(folder string) (writable, ours bool)
}

// covers returns the folders to lay a layer over: the topmost writable ones. Without privileges, a layer
// cannot go over a folder that has a mount under it, nor take a write through another user's folder.
func (m machine) covers(places []string) (folders []string) {
	var visit func(folder string, covered bool)
	visit = func(folder string, covered bool) {
		if slices.Contains(kernelFolders, folder) {
			return
		}
		writable, ours := m.rights(folder)
		covered = covered && ours
		split := folder == "/" || writable && slices.ContainsFunc(m.mounts, func(mount string) bool {
			return mount != folder && filetree.Within(mount, folder)
		})
		if writable && !covered && !split {
			folders, covered = append(folders, folder), true
		}
		next := towards(folder, places)
		if split {
			next = m.subfolders(folder)
		}
		for _, subfolder := range next {
			visit(subfolder, covered)
		}
	}
	visit("/", false)
	return folders
}

// towards returns the entries of a folder that lead to the places.
func towards(folder string, places []string) (next []string) {
	for _, place := range places {
		for ; place != folder && filetree.Within(place, folder); place = filepath.Dir(place) {
			if filepath.Dir(place) == folder {
				next = append(next, place)
			}
		}
	}
	slices.Sort(next)
	return slices.Compact(next)
}
