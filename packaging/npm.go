package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
)

// npmTarball is a package that depends on nothing and runs no script, so installing it asks no registry.
func npmTarball(c contents) (file, error) {
	name := packageName + "-" + c.npmOS + "-" + c.npmCPU
	c.binary.name = "bin/" + c.binary.name
	manifest, err := json.MarshalIndent(map[string]any{"name": name, "version": c.version, "description": summary, "license": license,
		"os": []string{c.npmOS}, "cpu": []string{c.npmCPU}, "bin": map[string]string{"shakedown": c.binary.name}, "preferUnplugged": true}, "", "  ")
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	for _, f := range []file{{"package.json", 0o644, manifest}, c.readme, c.license, c.binary} {
		headerErr := archive.WriteHeader(&tar.Header{Name: "package/" + f.name, Mode: int64(f.mode), Size: int64(len(f.data)), ModTime: epoch})
		_, writeErr := archive.Write(f.data)
		err = errors.Join(err, headerErr, writeErr)
	}
	err = errors.Join(err, archive.Close(), compressor.Close())
	return file{name + "-" + c.version + ".tgz", 0o644, packed.Bytes()}, err
}
