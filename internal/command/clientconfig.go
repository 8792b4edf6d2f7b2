package command

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/config/clientconfig"
	"github.com/mcp-shakedown/shakedown/internal/output/reproducer"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
)

// withClientServer completes a target that names an entry of a client's file. What is given wins over the entry.
func (a *app) withClientServer(given target.Spec) (target.Spec, error) {
	if given.ClientConfig == "" && given.ClientServer == "" {
		return given, nil
	}
	if given.Started() || given.URL != "" {
		return given, errors.New("two servers are named; give either --mcp-config and --server, or a command or --url")
	}
	entry, err := clientconfig.Read(given.ClientConfig, given.ClientServer, a.secrets)
	if err != nil {
		return given, err
	}
	spec := given
	spec.Command, spec.URL, spec.ClientConfig, spec.ClientServer = entry.Command, entry.URL, entry.ClientConfig, entry.ClientServer
	spec.Transport, spec.Dir, spec.Env = cmp.Or(given.Transport, entry.Transport), cmp.Or(given.Dir, entry.Dir), entry.Env
	maps.Copy(spec.Env, given.Env)
	spec.Headers = append(slices.DeleteFunc(entry.Headers, func(line string) bool { return hasHeader(given.Headers, line) }), given.Headers...)
	return spec, nil
}

func hasHeader(lines []string, line string) bool {
	name, _, _ := strings.Cut(line, ":")
	return slices.ContainsFunc(lines, func(each string) bool { return strings.HasPrefix(strings.ToLower(each), strings.ToLower(name)+":") })
}

// recordedTarget returns a reproducer's target, and the flags that it still needs. A client's file is
// read again, which is how its secrets stay out of the reproducer.
func (a *app) recordedTarget(file *reproducer.File, trust bool) (spec target.Spec, missing []string, err error) {
	spec, missing = file.Target.Spec()
	if spec.ClientConfig == "" {
		return spec, missing, nil
	}
	if !trust && !file.Trusted() {
		return spec, nil, fmt.Errorf("this reproducer was not written for you on this machine; pass --trust to use the server %q of %s, or name your own",
			spec.ClientServer, spec.ClientConfig)
	}
	ambient := spec.Env
	spec.Env = nil
	if spec, err = a.withClientServer(spec); err != nil {
		return spec, nil, fmt.Errorf("the reproducer's server comes from a client's file: %w", err)
	}
	maps.Copy(ambient, spec.Env)
	spec.Env = ambient
	return spec, slices.DeleteFunc(missing, func(flag string) bool {
		_, name, _ := strings.Cut(flag, " ")
		_, set := spec.Env[name]
		return set || hasHeader(spec.Headers, name)
	}), nil
}
