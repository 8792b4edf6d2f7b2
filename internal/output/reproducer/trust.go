package reproducer

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

// Trusted says whether this user wrote the file's target on this machine, so that its command may
// run and its tools be called unasked.
func (f *File) Trusted() bool {
	return f.Signature != "" && hmac.Equal([]byte(f.Signature), []byte(sign(f.Target)))
}

// sign returns "" where no key can be kept, which only means that replay will ask for --trust.
func sign(t Target) string {
	key := signingKey()
	if key == nil {
		return ""
	}
	mac := hmac.New(sha256.New, key)
	mac.Write(jsonvalue.Encode(t))
	return hex.EncodeToString(mac.Sum(nil))
}

func signingKey() []byte {
	dir, err := os.UserConfigDir()
	if err != nil {
		return nil
	}
	path := filepath.Join(dir, "shakedown", "reproducer.key")
	if _, err := os.Stat(path); err != nil && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		// A link appears whole and only once, so two first runs agree on the key.
		draft := path + "." + rand.Text()
		if os.WriteFile(draft, []byte(rand.Text()+rand.Text()), 0o600) == nil {
			_, _ = os.Link(draft, path), os.Remove(draft)
		}
	}
	key, err := os.ReadFile(path)
	if err != nil || len(key) < 32 {
		return nil
	}
	return key
}
