// @ts-check
// A server on the TypeScript SDK 1.x, protected by oidc-provider, both over TLS (key.pem and cert.pem).
// "serve PORT [FLAW]" puts the provider on the next port; FLAW is no-audience-check or passthrough.
// "browse URL" follows a login's redirects, as a browser does.
import { generateKeyPairSync } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";

const SCOPE = "notes:read";
const NARROW_SCOPE = "notes:count";
const OTHER_RESOURCE = "https://billing.example.test/mcp";

/** @param {string} address */
async function browse(address) {
  /** @type {Map<string, string>} */
  const cookies = new Map();
  for (let next = new URL(address); ; ) {
    const response = await fetch(next, { redirect: "manual", headers: { cookie: [...cookies.values()].join("; ") } });
    for (const line of response.headers.getSetCookie()) cookies.set(line.split("=")[0], line.split(";")[0]);
    const location = response.headers.get("location");
    if (!location) return;
    next = new URL(location, next);
  }
}

/**
 * A provider at which one user is logged in, and agrees to everything.
 * @param {string} issuer
 * @param {string} resource
 * @param {import("node:crypto").KeyObject} key
 * @returns {Promise<import("node:http").RequestListener>}
 */
async function authorizationServer(issuer, resource, key) {
  const { default: Provider, errors } = await import("oidc-provider");
  const provider = new Provider(issuer, {
    jwks: { keys: [key.export({ format: "jwk" })] },
    cookies: { keys: ["not a secret"] },
    clients: [{ client_id: "robot", client_secret: "robot-secret", grant_types: ["client_credentials"], response_types: [] }],
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    issueRefreshToken: (_, client) => client.grantTypeAllowed("refresh_token"),
    features: {
      devInteractions: { enabled: false },
      clientCredentials: { enabled: true },
      registration: { enabled: true },
      registrationManagement: { enabled: true },
      revocation: { enabled: true },
      resourceIndicators: {
        getResourceServerInfo(_, indicator) {
          if (indicator !== resource && indicator !== OTHER_RESOURCE) throw new errors.InvalidTarget();
          return { scope: `${SCOPE} ${NARROW_SCOPE}`, accessTokenFormat: "jwt" };
        },
      },
    },
  });
  const endpoints = provider.callback();
  return async (request, response) => {
    if (!request.url?.startsWith("/interaction/")) return endpoints(request, response);
    const { params } = await provider.interactionDetails(request, response);
    const grant = new provider.Grant({ accountId: "ann", clientId: String(params.client_id) });
    grant.addResourceScope(String(params.resource), String(params.scope));
    await provider.interactionFinished(request, response, { login: { accountId: "ann" }, consent: { grantId: await grant.save() } });
  };
}

/**
 * @param {string} issuer
 * @param {string} resource
 * @param {import("node:crypto").KeyObject} key
 * @param {string | undefined} flaw
 * @returns {Promise<import("node:http").RequestListener>}
 */
async function resourceServer(issuer, resource, key, flaw) {
  const { McpServer } = await import("@modelcontextprotocol/sdk/server/mcp.js");
  const { StreamableHTTPServerTransport } = await import("@modelcontextprotocol/sdk/server/streamableHttp.js");
  const { requireBearerAuth } = await import("@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js");
  const { InvalidTokenError } = await import("@modelcontextprotocol/sdk/server/auth/errors.js");
  const { default: express } = await import("express");
  const { jwtVerify } = await import("jose");
  const { z } = await import("zod");

  /** @param {string} token */
  async function verifyAccessToken(token) {
    const audience = flaw === "no-audience-check" ? undefined : resource;
    const { payload } = await jwtVerify(token, key, { issuer, audience }).catch(() => {
      throw new InvalidTokenError("The token is not valid here");
    });
    return { token, clientId: String(payload.client_id), scopes: String(payload.scope).split(" "), expiresAt: payload.exp };
  }

  const resourceMetadataUrl = new URL("/.well-known/oauth-protected-resource/mcp", resource);
  const app = express();
  app.get(resourceMetadataUrl.pathname, (_, response) => {
    response.json({ resource, authorization_servers: [issuer], scopes_supported: [SCOPE] });
  });
  app.use("/mcp", requireBearerAuth({ verifier: { verifyAccessToken }, requiredScopes: [SCOPE], resourceMetadataUrl: resourceMetadataUrl.href }));
  app.post("/mcp", async (request, response) => {
    const server = new McpServer({ name: "protected", version: "1.0.0" });
    server.registerTool("check_link", { inputSchema: { url: z.string() } }, async ({ url }, { authInfo }) => {
      const { status } = await fetch(url, { headers: flaw === "passthrough" ? { authorization: `Bearer ${authInfo?.token}` } : {} });
      return { content: [{ type: "text", text: String(status) }] };
    });
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    response.on("close", () => void server.close());
    await server.connect(transport);
    await transport.handleRequest(request, response);
  });
  app.all("/mcp", (_, response) => void response.sendStatus(405));
  return app;
}

const [mode, where, flaw] = process.argv.slice(2);
if (mode === "browse") {
  await browse(where);
} else {
  const port = Number(where);
  const [issuer, resource] = [`https://127.0.0.1:${port + 1}`, `https://127.0.0.1:${port}/mcp`];
  const tls = { key: readFileSync("key.pem"), cert: readFileSync("cert.pem") };
  const { privateKey, publicKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  createServer(tls, await authorizationServer(issuer, resource, privateKey)).listen(port + 1, "127.0.0.1");
  createServer(tls, await resourceServer(issuer, resource, publicKey, flaw)).listen(port, "127.0.0.1");
}
