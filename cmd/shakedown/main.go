// Command shakedown tells the author of an MCP server what is wrong with it, and proves it.
package main

import "github.com/mcp-shakedown/shakedown/cli"

func main() { cli.Main() }
