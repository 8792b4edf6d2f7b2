package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const sharedMemory = "/dev/shm"

// graft is a mount that is made while all is still writable and in sight, and put in place afterwards.
type graft struct {
	path string
	tree int
}

// mount makes all but the writable folders read-only. Unlike Landlock, that also covers modes, owners and times.
func (p *plan) mount() error {
	here, err := os.Getwd()
	if err != nil {
		return err
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("cannot detach the mounts: %w", err)
	}
	grafts, err := p.prepareGrafts()
	if err != nil {
		return err
	}
	readOnly := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}
	if err := unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, readOnly); err != nil {
		return fmt.Errorf("cannot make the file system read-only: %w", err)
	}
	slices.SortStableFunc(grafts, func(a, b graft) int { return len(a.path) - len(b.path) })
	for _, g := range grafts {
		if err := unix.MoveMount(g.tree, "", unix.AT_FDCWD, g.path, unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
			return fmt.Errorf("cannot keep %s writable: %w", g.path, err)
		}
		p.Writable = append(p.Writable, g.path)
	}
	if err := p.hide(); err != nil {
		return err
	}
	// Semaphores live there, so the server gets an empty one of its own.
	inUse := slices.ContainsFunc(append(p.Writable, here), func(folder string) bool {
		return strings.HasPrefix(folder, sharedMemory)
	})
	if !inUse && unix.Mount("tmpfs", sharedMemory, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "size=256m") == nil {
		p.Writable = append(p.Writable, sharedMemory)
	}
	return os.Chdir(here) // the old one may lie under a new mount
}

func (p *plan) prepareGrafts() (grafts []graft, _ error) {
	for _, overlay := range p.Overlays {
		tree, err := mountOverlay(overlay)
		if err != nil {
			return nil, fmt.Errorf("cannot lay a layer over %s: %w", overlay.Lower, err)
		}
		grafts = append(grafts, graft{overlay.Lower, tree})
	}
	for _, folder := range p.Writable {
		tree, err := unix.OpenTree(unix.AT_FDCWD, folder, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
		if err != nil {
			return nil, fmt.Errorf("cannot keep %s writable: %w", folder, err)
		}
		grafts = append(grafts, graft{folder, tree})
	}
	return grafts, nil
}

func mountOverlay(overlay Overlay) (int, error) {
	config, err := unix.Fsopen("overlay", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return 0, err
	}
	for option, folder := range map[string]string{"lowerdir": overlay.Lower, "upperdir": overlay.Upper, "workdir": overlay.Work} {
		// By descriptor, since an option can hold neither a long path nor a colon.
		descriptor, err := unix.Open(folder, unix.O_PATH|unix.O_CLOEXEC, 0)
		if err == nil {
			err = unix.FsconfigSetString(config, option, "/proc/self/fd/"+strconv.Itoa(descriptor))
		}
		if err != nil {
			return 0, err
		}
	}
	// A layer is thrown away, so nothing in it needs to reach the disk.
	for _, flag := range []string{"userxattr", "volatile"} {
		if err := unix.FsconfigSetFlag(config, flag); err != nil {
			return 0, err
		}
	}
	if err := unix.FsconfigCreate(config); err != nil {
		return 0, err
	}
	return unix.Fsmount(config, unix.FSMOUNT_CLOEXEC, unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NODEV)
}

func (p *plan) hide() error {
	for path, replacement := range p.Replaced {
		if _, err := os.Stat(path); err != nil {
			continue
		}
		if err := unix.Mount(replacement, path, "", unix.MS_BIND, ""); err != nil {
			return fmt.Errorf("cannot replace %s: %w", path, err)
		}
	}
	sockets := slices.DeleteFunc(p.Sockets, func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || info.Mode()&fs.ModeSocket == 0
	})
	for _, path := range slices.Concat(sockets, p.Hidden) {
		info, err := os.Stat(path)
		switch {
		case err != nil:
			continue
		case info.IsDir():
			err = unix.Mount("tmpfs", path, "tmpfs", unix.MS_RDONLY, "size=4k")
		default:
			err = unix.Mount(os.DevNull, path, "", unix.MS_BIND, "")
		}
		if err != nil {
			return fmt.Errorf("cannot hide %s: %w", path, err)
		}
	}
	return nil
}
