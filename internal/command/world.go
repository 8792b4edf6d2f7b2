package command

import (
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/output/reproducer"
	"github.com/mcp-shakedown/shakedown/internal/world/standin"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
)

// addWorldFlags adds the flags that say what is around a started server.
func (t *targetFlags) addWorldFlags(cmd *cobra.Command) {
	flags, spec := cmd.Flags(), &t.Target
	flags.BoolVar(&spec.AllTools, "all-tools", false,
		"call every tool, with the server confined: its writes are thrown away, and its only network is the stand-in (Linux)")
	flags.StringVar(&spec.Upstream, "upstream", "",
		"answer the server's own HTTP requests from this `source`: fake, a HAR file or an OpenAPI file")
	flags.StringArrayVar(&spec.State, "state", nil, "put this `path` back as it was before each fresh server, and at the end")
	flags.StringArrayVar(&t.passPorts, "pass-port", nil,
		"with a stand-in, let the server reach this loopback `port`, such as a test database's")
	flags.BoolVar(&spec.Sandbox, "sandbox", false, "let the server write only in a scratch folder, and reach no network (Linux)")
	flags.StringArrayVar(&spec.SandboxWrite, "sandbox-write", nil, "with --sandbox, let the server also write in this `folder`")
}

// addRecordFlag is for the commands that send only the calls that the user wrote.
func (t *targetFlags) addRecordFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&t.Target.RecordUpstream, "record-upstream", "",
		"let the server's own requests through, and store them without their secrets in this HAR `file`")
}

func (t *targetFlags) completeWorld(a *app, spec *target.Spec) error {
	spec.Pins = a.config.UpstreamAnswers
	for _, text := range t.passPorts {
		port, err := strconv.ParseUint(text, 10, 16)
		if err != nil || port == 0 {
			return fmt.Errorf("--pass-port %s is no port; write a number from 1 to 65535, such as 5432", text)
		}
		spec.PassPorts = append(spec.PassPorts, int(port))
	}
	return nil
}

// inheritWorld gives a replay the world that its finding was seen in, unless the user asks for another. A file
// from a stranger may only confine the server: it names no path to read or to put back, and no port.
func inheritWorld(spec *target.Spec, recorded reproducer.Target, trusted bool) {
	chosen := spec.AllTools || spec.Sandbox || spec.Upstream != "" || len(spec.State) > 0
	if !spec.Started() {
		return
	}
	if spec.Upstream == "" && recorded.Upstream != "" {
		spec.Upstream = standin.Fake
		if trusted {
			spec.Upstream = recorded.Upstream
		}
	}
	if spec.Upstream == "" && recorded.AllTools {
		spec.Upstream = standin.Fake
	}
	if chosen {
		return
	}
	spec.AllTools = recorded.AllTools
	if trusted {
		spec.State, spec.PassPorts = recorded.State, append(spec.PassPorts, recorded.PassPorts...)
	}
}
