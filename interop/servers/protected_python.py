"""A server on the Python SDK that is its own OAuth provider: "serve PORT", or "browse URL" as a browser would."""

import secrets
import sys
import urllib.request

if sys.argv[1] == "browse":
    urllib.request.urlopen(sys.argv[2]).close()
    sys.exit()

from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    AuthorizationParams,
    AuthorizeError,
    construct_redirect_uri,
)
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthClientInformationFull as Client
from mcp.shared.auth import OAuthToken
from mcp.types import ToolAnnotations

ISSUER = f"http://127.0.0.1:{sys.argv[2]}"
RESOURCE = ISSUER + "/mcp"
SCOPES = ["notes:read"]


class Provider:
    """One user is logged in, and agrees to everything. It says on stderr what it is asked."""

    def __init__(self) -> None:
        self.clients: dict[str, Client] = {}
        self.codes: dict[str, AuthorizationCode] = {}
        self.tokens: dict[str, AccessToken] = {}

    async def get_client(self, client_id: str) -> Client | None:
        return self.clients.get(client_id)

    async def register_client(self, client: Client) -> None:
        print("provider: registered", file=sys.stderr)
        self.clients[client.client_id] = client

    async def authorize(self, client: Client, params: AuthorizationParams) -> str:
        if params.resource != RESOURCE:
            raise AuthorizeError("invalid_target")
        code = secrets.token_urlsafe()
        fields = params.model_dump(exclude={"state", "scopes"})
        self.codes[code] = AuthorizationCode(
            code=code, client_id=client.client_id, scopes=params.scopes or [], expires_at=2**32, **fields
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, _: Client, code: str) -> AuthorizationCode | None:
        return self.codes.get(code)

    async def exchange_authorization_code(self, client: Client, code: AuthorizationCode) -> OAuthToken:
        del self.codes[code.code]
        token = secrets.token_urlsafe()
        self.tokens[token] = AccessToken(token=token, client_id=client.client_id, scopes=code.scopes, resource=RESOURCE)
        return OAuthToken(access_token=token)

    async def load_access_token(self, token: str) -> AccessToken | None:
        if token not in self.tokens:
            print("provider: refused", token, file=sys.stderr)
        return self.tokens.get(token)


settings = AuthSettings(
    issuer_url=ISSUER,
    resource_server_url=RESOURCE,
    validate_token_resource=True,
    required_scopes=SCOPES,
    client_registration_options=ClientRegistrationOptions(enabled=True, valid_scopes=SCOPES),
)
server = MCPServer("protected-python", log_level="WARNING", auth_server_provider=Provider(), auth=settings)


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def greet(name: str) -> str:
    """Greet a person."""
    return f"Hello, {name}"


server.run("streamable-http", port=int(sys.argv[2]))
