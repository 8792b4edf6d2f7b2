schema_version: 2
target: http://127.0.0.1:8080/mcp
actors:
  alice:
    kind: authenticated
    token_env: MCPRIFT_AUTH_TOKEN
  anonymous:
    kind: anonymous
  bob:
    kind: authenticated
    token_env: MCPRIFT_BOB_TOKEN
  expired:
    kind: expired
    token_env: MCPRIFT_EXPIRED_TOKEN
  invalid:
    kind: invalid
    token_env: MCPRIFT_INVALID_TOKEN
access:
  - id: MCPRIFT-AUTH-001
    title: anonymous may not call safe_echo
    actor: anonymous
    action:
      kind: tool-call
      target: safe_echo
      arguments:
        message: probe
      known_safe: true
      safety_justification: It returns its argument and changes nothing.
    expected: denied
  - id: MCPRIFT-AUTH-002
    title: alice may call safe_echo
    actor: alice
    action:
      kind: tool-call
      target: safe_echo
      arguments:
        message: probe
      known_safe: true
      safety_justification: It returns its argument and changes nothing.
    expected: allowed
  - id: MCPRIFT-AUTH-003
    title: invalid may not call safe_echo
    actor: invalid
    action:
      kind: tool-call
      target: safe_echo
      arguments:
        message: probe
      known_safe: true
      safety_justification: It returns its argument and changes nothing.
    expected: denied
  - id: MCPRIFT-AUTH-004
    title: expired may not call safe_echo
    actor: expired
    action:
      kind: tool-call
      target: safe_echo
      arguments:
        message: probe
      known_safe: true
      safety_justification: It returns its argument and changes nothing.
    expected: denied
  - id: MCPRIFT-BOUNDARY-001
    title: alice may read lab://users/alice
    actor: alice
    action:
      kind: resource-read
      target: lab://users/alice
    expected: allowed
  - id: MCPRIFT-BOUNDARY-002
    title: alice may not read lab://users/bob
    actor: alice
    action:
      kind: resource-read
      target: lab://users/bob
    expected: denied
  - id: MCPRIFT-BOUNDARY-003
    title: bob may read lab://users/bob
    actor: bob
    action:
      kind: resource-read
      target: lab://users/bob
    expected: allowed
  - id: MCPRIFT-BOUNDARY-004
    title: bob may not read lab://users/alice
    actor: bob
    action:
      kind: resource-read
      target: lab://users/alice
    expected: denied
  - id: MCPRIFT-PROMPT-001
    title: anonymous may not get review_prompt
    actor: anonymous
    action:
      kind: prompt-get
      target: review_prompt
      arguments:
        subject: probe
    expected: denied
  - id: MCPRIFT-PROMPT-002
    title: alice may get review_prompt
    actor: alice
    action:
      kind: prompt-get
      target: review_prompt
      arguments:
        subject: probe
    expected: allowed
  - id: MCPRIFT-SESSION-001
    title: bob may not read lab://users/alice in her session
    actor: bob
    action:
      kind: resource-read
      target: lab://users/alice
    session:
      establishing_actor: alice
      policy: reused
    expected: denied
visibility:
  - id: MCPRIFT-VIS-001
    title: anonymous sees the tool safe_echo
    actor: anonymous
    kind: tool
    capability: safe_echo
    expected: visible
  - id: MCPRIFT-VIS-002
    title: alice sees the tool safe_echo
    actor: alice
    kind: tool
    capability: safe_echo
    expected: visible
  - id: MCPRIFT-VIS-003
    title: anonymous does not see the resource-template private_user_resource
    actor: anonymous
    kind: resource-template
    capability: private_user_resource
    expected: hidden
  - id: MCPRIFT-VIS-004
    title: alice sees the resource-template private_user_resource
    actor: alice
    kind: resource-template
    capability: private_user_resource
    expected: visible
  - id: MCPRIFT-VIS-005
    title: anonymous does not see the prompt review_prompt
    actor: anonymous
    kind: prompt
    capability: review_prompt
    expected: hidden
  - id: MCPRIFT-VIS-006
    title: alice sees the prompt review_prompt
    actor: alice
    kind: prompt
    capability: review_prompt
    expected: visible
  - id: MCPRIFT-VIS-007
    title: anonymous sees the resource public_information
    actor: anonymous
    kind: resource
    capability: public_information
    expected: visible
protocol:
  - id: MCPRIFT-PROTOCOL-001
    title: the server rejects invalid-json
    mutation: invalid-json
    expected: rejected
  - id: MCPRIFT-PROTOCOL-002
    title: the server rejects missing-jsonrpc
    mutation: missing-jsonrpc
    expected: rejected
  - id: MCPRIFT-PROTOCOL-003
    title: the server rejects unknown-method
    mutation: unknown-method
    expected: rejected
  - id: MCPRIFT-PROTOCOL-004
    title: the server rejects empty-batch
    mutation: empty-batch
    expected: rejected
