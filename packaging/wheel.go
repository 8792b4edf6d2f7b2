package main

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"
)

var releaseVersion = regexp.MustCompile(`^(\d+\.\d+\.\d+)(?:-(alpha|beta|rc)\.?(\d+))?$`)

// pythonVersion respells a semantic version, as pip refuses a wheel whose name holds a hyphen too many.
func pythonVersion(version string) (string, error) {
	parts := releaseVersion.FindStringSubmatch(version)
	if parts == nil {
		return "", fmt.Errorf("the version %q does not suit both npm and pip; write one like 1.2.3 or 1.2.3-rc.1", version)
	}
	return parts[1] + map[string]string{"alpha": "a", "beta": "b", "rc": "rc"}[parts[2]] + parts[3], nil
}

// wheel carries the binary as a script, which installers put on the environment's PATH.
func wheel(c contents) (file, error) {
	version, err := pythonVersion(c.version)
	if err != nil {
		return file{}, err
	}
	stem := strings.ReplaceAll(packageName, "-", "_") + "-" + version
	info := stem + ".dist-info/"
	files := []file{
		{stem + ".data/scripts/" + c.binary.name, c.binary.mode, c.binary.data},
		{info + "licenses/" + c.license.name, 0o644, c.license.data},
		{info + "METADATA", 0o644, fmt.Appendf(nil, "Metadata-Version: 2.4\nName: %s\nVersion: %s\nSummary: %s\nLicense-Expression: %s\nLicense-File: %s\n"+
			"Description-Content-Type: text/markdown\n\n%s", packageName, version, summary, license, c.license.name, c.readme.data)},
		{info + "WHEEL", 0o644, fmt.Appendf(nil, "Wheel-Version: 1.0\nGenerator: shakedown\nRoot-Is-Purelib: false\nTag: py3-none-%s\n",
			strings.Join(c.wheelTags, "\nTag: py3-none-"))},
	}
	var record []byte
	for _, f := range files {
		digest := sha256.Sum256(f.data)
		record = fmt.Appendf(record, "%s,sha256=%s,%d\n", f.name, base64.RawURLEncoding.EncodeToString(digest[:]), len(f.data))
	}
	data, err := zipped(append(files, file{info + "RECORD", 0o644, append(record, info+"RECORD,,\n"...)}))
	return file{stem + "-py3-none-" + strings.Join(c.wheelTags, ".") + ".whl", 0o644, data}, err
}

func zipped(files []file) ([]byte, error) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, f := range files {
		header := &zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: epoch}
		header.SetMode(f.mode)
		entry, err := archive.CreateHeader(header)
		if err == nil {
			_, err = entry.Write(f.data)
		}
		if err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return packed.Bytes(), err
}
