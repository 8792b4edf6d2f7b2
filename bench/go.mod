module github.com/mcp-shakedown/shakedown/bench

go 1.26.0

require github.com/mcp-shakedown/shakedown/interop v0.0.0

replace github.com/mcp-shakedown/shakedown/interop => ../interop
