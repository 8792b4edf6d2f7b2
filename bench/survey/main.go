// Command survey runs Shakedown on published servers, each in a jail, and prints a table of what it found.
//
//	go run ./survey [-standalone] [-out DIR] [-binary FILE] [-earlier FILE] [-jobs N] [-install] [-no-replay] [-table] [NAME...]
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

var (
	standalone  = flag.Bool("standalone", false, "test only the servers that need no outside service, with --all-tools")
	examination = recipe.ExaminationFlags("survey")
)

func main() {
	flag.StringVar(&examination.Earlier, "earlier", "", "a binary of an earlier release, to compare the times with")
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
	servers, err := chosen(filepath.Join(here, "servers.json"), names)
	if err != nil {
		return err
	}
	err = examination.Run(servers, filepath.Join(here, "servers"))
	if examination.InstallOnly {
		return err
	}
	if examination.Earlier != "" {
		printTimes(servers)
	}
	if *standalone {
		return errors.Join(err, printSuccesses(servers))
	}
	return errors.Join(err, printTable(servers))
}

func chosen(manifest string, names []string) (servers []*recipe.Server, err error) {
	var entries []struct {
		recipe.Server
		// Standalone is true of a server that needs no web API, database server, browser or device.
		Standalone bool
	}
	if err := recipe.ReadJSON(manifest, &entries); err != nil {
		return nil, err
	}
	for _, entry := range entries {
		named := len(names) == 0 || slices.Contains(names, entry.Name)
		if !named || *standalone && !entry.Standalone {
			continue
		}
		if *standalone {
			entry.AllTools, entry.Allow = true, nil
		}
		servers = append(servers, &entry.Server)
	}
	return servers, nil
}
