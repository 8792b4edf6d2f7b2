// Command survey runs Shakedown on published servers, each in a jail, and prints a table of what it found.
//
//	go run ./survey [-out DIR] [-binary FILE] [-jobs N] [-install] [-no-replay] [-table] [NAME...]
package main

import (
	"errors"
	"flag"
	"log"
	"path/filepath"
	"slices"

	"github.com/mcp-shakedown/shakedown/bench/internal/recipe"
	"github.com/mcp-shakedown/shakedown/interop/peers"
)

var examination = recipe.ExaminationFlags("survey")

func main() {
	flag.Parse()
	log.SetFlags(0)
	if err := survey(flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func survey(names []string) error {
	root, err := peers.Root()
	if err != nil {
		return err
	}
	here := filepath.Join(root, "bench", "survey")
	var servers []*recipe.Server
	if err := recipe.ReadJSON(filepath.Join(here, "servers.json"), &servers); err != nil {
		return err
	}
	servers = slices.DeleteFunc(servers, func(s *recipe.Server) bool { return len(names) > 0 && !slices.Contains(names, s.Name) })
	err = examination.Run(servers, filepath.Join(here, "servers"))
	if examination.InstallOnly {
		return err
	}
	return errors.Join(err, printTable(servers))
}
