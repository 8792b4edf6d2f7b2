package filetree

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestChanges(t *testing.T) {
	root := t.TempDir()
	write := func(name, text string) {
		_ = os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700)
		if err := os.WriteFile(filepath.Join(root, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"same", "rewritten", "changed", "gone"} {
		write(name, "one")
	}
	before, after := Tree{}, Tree{}
	before.Scan(root, "/data", nil)
	write("rewritten", "one")
	write("changed", "two")
	write("new/file", "")
	write(Bytecode+"/module.pyc", "")
	_ = os.Remove(filepath.Join(root, "gone"))
	after.Scan(root, "/data", before)
	const want = "[{/data/changed changed false} {/data/gone deleted false} {/data/new created true} {/data/new/file created false}]"
	if got := fmt.Sprint(Changes(before, after, func(string) Entry { return Entry{} })); got != want {
		t.Errorf("got %s", got)
	}
}

func TestWithin(t *testing.T) {
	for path, want := range map[string]bool{"/a/b": true, "/a/b/c": true, "/a/bc": false, "/a": false} {
		if Within(path, "/a/b") != want {
			t.Errorf("%s: want %v", path, want)
		}
	}
}
