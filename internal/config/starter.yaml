# Settings for `shakedown run` and its sister commands. Flags and SHAKEDOWN_* variables win over them,
# and `shakedown run --show-config` says where each value comes from.
formatVersion: 1

## The server: a command, a URL, or both (start it, then wait for the URL).
# command: [node, server.js]
# url: http://127.0.0.1:3000/mcp

## A started server gets PATH, HOME, the few others that clients pass, and these. ${NAME} is read from your environment.
# env:
#   API_KEY: ${API_KEY}
# headers:
#   Authorization: Bearer ${TOKEN}

## Only tools marked readOnlyHint are called unasked. A destructive one needs its exact name.
# allowTools: ["create_*"]
# denyTools: [send_email]

## Arguments that are known to work. They are played first, then varied.
# examples:
#   get_weather:
#     - {city: Oslo}

## quick (2,000 cases or 30 s), standard (20,000 or 120 s) or deep (200,000 or 600 s).
profile: quick

## Exit 1 on a finding of this severity or worse: high, medium, low or info.
failOn: high

## Findings that you accept. `shakedown run --update-baseline` writes the file.
# baselinePath: shakedown-baseline.json

## Change a rule's severity, or turn it off. `shakedown list rules` shows the ids.
# severities:
#   error-leak.sensitive-detail: high
#   "resource-usage.*": off
