package layer

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// mountEscapes undoes how the kernel spells a path in its table of mounts.
var mountEscapes = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

// unfit are the file systems that an overlay refuses as its lower folder.
var unfit = []int64{unix.MSDOS_SUPER_MAGIC, unix.EXFAT_SUPER_MAGIC, unix.AUTOFS_SUPER_MAGIC, unix.NSFS_MAGIC,
	unix.PROC_SUPER_MAGIC, unix.CGROUP2_SUPER_MAGIC}

func thisMachine() machine {
	m := machine{subfolders: subfolders, rights: rights}
	table, _ := os.ReadFile("/proc/self/mounts") // without /proc, the sandbox does not start at all
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) > 1 {
			m.mounts = append(m.mounts, mountEscapes.Replace(fields[1]))
		}
	}
	return m
}

func subfolders(folder string) (paths []string) {
	entries, _ := os.ReadDir(folder) // what cannot be listed stays read-only
	for _, entry := range entries {
		if entry.IsDir() {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths
}

func rights(folder string) (writable, ours bool) {
	var stat unix.Stat_t
	if unix.Lstat(folder, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		return false, false
	}
	ours = int(stat.Uid) == os.Geteuid() && int(stat.Gid) == os.Getegid()
	const everyone = 0o007
	// Root passes any check here, but not once it is confined.
	foreignToRoot := os.Geteuid() == 0 && stat.Uid != 0 && stat.Mode&everyone != everyone
	writable = unix.Access(folder, unix.R_OK|unix.W_OK|unix.X_OK) == nil && !foreignToRoot
	return writable && !slices.Contains(unfit, fileSystem(folder)), ours
}

func fileSystem(path string) int64 {
	var stat unix.Statfs_t
	_ = unix.Statfs(path, &stat) // an unknown one is tried
	return int64(stat.Type)      //nolint:unconvert // it is narrower on some processors
}

// baseFolder returns where layers are kept. An overlay, as a container's root is, cannot hold another's writes.
func baseFolder() string {
	if slices.Contains([]int64{unix.OVERLAYFS_SUPER_MAGIC, unix.NFS_SUPER_MAGIC}, fileSystem(os.TempDir())) {
		return "/dev/shm"
	}
	return os.TempDir()
}

// makeWhiteout marks a file as deleted, which any user may.
func makeWhiteout(path string) error { return unix.Mknod(path, unix.S_IFCHR, 0) }
