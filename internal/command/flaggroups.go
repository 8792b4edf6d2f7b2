package command

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// fewFlags is the most that help shows as one list.
const fewFlags = 20

// helpGroups place each flag under the first title that names it. A name that ends in * is a prefix.
var helpGroups = []struct{ title, names string }{
	{"Flags that most runs need", "url all-tools allow-tool env profile fail-on baseline seed"},
	{"The server", "mcp-config server transport spec cwd inherit-env startup-timeout"},
	{"Its world", "upstream record-upstream state reset pass-port sandbox*"},
	{"What may be called", "deny-tool allow-non-loopback dry-run rate"},
	{"Credentials", "header ca-cert actor read-only-actor shared auth-* oauth*"},
	{"How long, and how much", "deadline cases duration-ms runs* timeout* workers shard confirmations restart " +
		"limit max-message-bytes"},
	{"Where cases come from", "tests corpus-dir seed-journal coverage* plugin"},
	{"Verdict and reports", "rule skip-rule host snapshot own fail-if-no-tools update-baseline report-dir verbose"},
	{"Other flags", "*"},
}

func init() { cobra.AddTemplateFunc("groupedFlags", groupedFlags) }

// groupFlagsInHelp holds for the root's subcommands too.
func groupFlagsInHelp(root *cobra.Command) {
	const list = "Flags:\n{{.LocalFlags.FlagUsages | trimTrailingWhitespaces}}"
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(), list, "{{groupedFlags .LocalFlags}}", 1))
}

func groupedFlags(flags *pflag.FlagSet) string {
	var left []*pflag.Flag
	flags.VisitAll(func(f *pflag.Flag) {
		if !f.Hidden {
			left = append(left, f)
		}
	})
	if len(left) <= fewFlags {
		return "Flags:\n" + strings.TrimRight(flags.FlagUsages(), " \n")
	}
	var sections []string
	for _, group := range helpGroups {
		set := &pflag.FlagSet{}
		for name := range strings.FieldsSeq(group.names) {
			prefix, open := strings.CutSuffix(name, "*")
			left = slices.DeleteFunc(left, func(f *pflag.Flag) bool {
				named := f.Name == name || open && strings.HasPrefix(f.Name, prefix)
				if named {
					set.AddFlag(f)
				}
				return named
			})
		}
		if set.HasFlags() {
			sections = append(sections, group.title+":\n"+strings.TrimRight(set.FlagUsages(), " \n"))
		}
	}
	return strings.Join(sections, "\n\n")
}
