package layer

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/world/filetree"
)

const npmSettings = ".npmrc"

// homeSecrets are where a home folder keeps keys and logins.
var homeSecrets = strings.Fields(`.ssh .gnupg .aws .azure .oci .kube .docker/config.json .netrc .git-credentials .pgpass
	.my.cnf .pypirc .vault-token .password-store .boto .s3cfg .databrickscfg .terraform.d/credentials.tfrc.json
	.cargo/credentials .cargo/credentials.toml .gem/credentials .cache/huggingface/token .local/share/keyrings
	.config/gcloud .config/gh .config/glab-cli .config/doctl .config/op .config/rclone .config/git/credentials
	.config/containers/auth.json .config/sops .mozilla .config/google-chrome .config/chromium ` + npmSettings)

// npmLocation matches the settings without which npx does not find what it has cached, unless they hold a login.
var npmLocation = regexp.MustCompile(`(?m)^(?:(?:@[\w.-]+:)?registry|cache|prefix)\s*=[^@\r\n]*\r?$`)

func (s *Store) findSecrets(homes []string) {
	s.public = map[string][]byte{}
	for _, home := range homes {
		for _, name := range homeSecrets {
			// A link would be left dangling, which reads as absent too.
			path := filetree.Resolve(filepath.Join(home, name))
			if _, err := os.Stat(path); err != nil || slices.Contains(s.absent, path) {
				continue
			}
			if s.cover(filepath.Dir(path)) < 0 || slices.Contains(s.covers, path) {
				s.Hidden = append(s.Hidden, path)
				continue
			}
			s.absent = append(s.absent, path)
			if name == npmSettings {
				settings, _ := os.ReadFile(path) // one that cannot be read is left out whole
				s.public[path] = []byte(strings.Join(npmLocation.FindAllString(string(settings), -1), "\n") + "\n")
			}
		}
	}
}
