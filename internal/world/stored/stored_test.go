package stored

import (
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const playRun = "play-run"

func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == playRun {
		_, err := Keep(os.Args[2], os.Args[3], nil)
		fmt.Println(err)
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	os.Exit(m.Run())
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func write(path, text string) error {
	_ = os.MkdirAll(filepath.Dir(path), 0o755)
	return os.WriteFile(path, []byte(text), 0o644)
}

// contents describes all that is under a folder.
func contents(root string) map[string]string {
	found := map[string]string{}
	_ = filepath.Walk(root, func(path string, info fs.FileInfo, _ error) error {
		text, _ := os.ReadFile(path)
		link, _ := os.Readlink(path)
		found[strings.TrimPrefix(path, root)] = fmt.Sprint(info.Mode(), string(text), link)
		return nil
	})
	return found
}

func sample(t *testing.T) (data string, original map[string]string) {
	data = t.TempDir()
	must(t, write(data+"/a", "one"), write(data+"/b", "two"), write(data+"/deep/c", "three"), os.Symlink("a", data+"/link"))
	return data, contents(data)
}

func spoil(t *testing.T, data, outside string) {
	must(t, write(data+"/a", "uno"), os.Chmod(data+"/b", 0o400), write(data+"/new/d", "four"), os.Chmod(data+"/new", 0o500),
		os.Remove(data+"/link"), write(data+"/link/e", "five"), os.RemoveAll(data+"/deep"), os.Symlink(outside, data+"/deep"))
}

func expect(t *testing.T, root string, want map[string]string) {
	t.Helper()
	if got := contents(root); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestFolderIsPutBack(t *testing.T) {
	data, original := sample(t)
	outside, untouched := sample(t)
	state, err := Keep(data, t.TempDir(), nil)
	must(t, err)
	spoil(t, data, outside)
	must(t, state.Restore())
	expect(t, data, original)
	expect(t, outside, untouched)

	info, _ := os.Stat(data + "/a")
	must(t, write(data+"/a", "ein"), os.Chtimes(data+"/a", info.ModTime(), info.ModTime()), state.Close())
	expect(t, data, original)
}

func TestAbsentDatabaseStaysAbsent(t *testing.T) {
	folder := t.TempDir()
	must(t, write(folder+"/other", "left alone"))
	original := contents(folder)
	state, err := Keep(folder+"/notes.db", t.TempDir(), nil)
	must(t, err, write(folder+"/notes.db", "x"), write(folder+"/notes.db-wal", "y"), state.Close())
	expect(t, folder, original)
}

func TestKilledRunIsUndoneAtOnce(t *testing.T) {
	data, original := sample(t)
	run := exec.Command(os.Args[0], playRun, data, t.TempDir())
	stdout, _ := run.StdoutPipe()
	stderr, _ := run.StderrPipe()
	_, _ = run.StdinPipe()
	must(t, run.Start())
	if said, _ := bufio.NewReader(stdout).ReadString('\n'); said != "<nil>\n" {
		t.Fatal(said)
	}
	spoil(t, data, t.TempDir())
	must(t, run.Process.Kill())
	complaints, _ := io.ReadAll(stderr) // which ends with the keeper
	_ = run.Wait()
	if expect(t, data, original); len(complaints) > 0 {
		t.Errorf("%s", complaints)
	}
}

func TestNextRunRecoversAndLosesNothing(t *testing.T) {
	data, original := sample(t)
	base := t.TempDir()
	lost, err := Keep(data, base, nil)
	must(t, err, write(data+"/a", "written since"))
	if _, err := Keep(data, base, nil); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("a second run got %v", err)
	}
	lost.keeper.dismiss() // as when the power fails
	must(t, lost.lock.Close())

	var note string
	state, err := Keep(data, base, func(text string) { note = text })
	must(t, err, state.Close())
	expect(t, data, original)
	_, aside, _ := strings.Cut(note, "is kept in ")
	if kept, _ := os.ReadFile(aside + "/data/a"); string(kept) != "written since" {
		t.Errorf("%q kept %q", note, kept)
	}
}

func TestRefusals(t *testing.T) {
	data := t.TempDir()
	if _, err := Keep(data, data+"/cache", nil); err == nil || !strings.Contains(err.Error(), "its own copy") {
		t.Errorf("a path around the copy: %v", err)
	}
	must(t, write(data+"/huge", ""), os.Truncate(data+"/huge", MaxBytes+1))
	if _, err := Keep(data, t.TempDir(), nil); err == nil || !strings.Contains(err.Error(), "1 GiB") {
		t.Errorf("too much data: %v", err)
	}
}
