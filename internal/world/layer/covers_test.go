package layer

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestCovers(t *testing.T) {
	// Each folder is ours, another user's, or another's that all may write in.
	const ours, theirs, open = "ours", "theirs", "open"
	folders := map[string]string{"/": theirs, "/usr": theirs, "/proc": open, "/home": theirs, "/data": ours,
		"/home/me": ours, "/home/me/app": ours, "/home/me/drive": ours, "/home/me/notes": ours,
		"/tmp": open, "/tmp/mine": ours, "/tmp/root": theirs, "/tmp/root/mine": ours}
	m := machine{
		rights: func(folder string) (bool, bool) {
			return folders[folder] == ours || folders[folder] == open, folders[folder] == ours
		},
		subfolders: func(parent string) (found []string) {
			for folder := range folders {
				if folder != "/" && filepath.Dir(folder) == parent {
					found = append(found, folder)
				}
			}
			return found
		},
	}
	for _, test := range []struct{ name, mounts, places, want string }{
		{"the topmost", "/ /home", "/home/me/app /tmp/mine/a.db /usr", "/data /home/me /tmp"},
		{"again beyond another user's folder", "/", "/tmp/root/mine/x", "/data /tmp /tmp/root/mine"},
		{"around a mount", "/ /home/me/drive", "/home/me", "/data /home/me/app /home/me/drive /home/me/notes /tmp"},
	} {
		m.mounts = strings.Fields(test.mounts)
		if got := slices.Sorted(slices.Values(m.covers(strings.Fields(test.places)))); strings.Join(got, " ") != test.want {
			t.Errorf("%s: got %v, want %s", test.name, got, test.want)
		}
	}
}
