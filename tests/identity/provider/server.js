// An OpenID provider on loopback: oidc-provider, with two plain pages and a control route.
// It prints its issuer, and ends when its standard input closes.

import { generateKeyPairSync, randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { json, text } from "node:stream/consumers";
import Provider from "oidc-provider";
import { createMemoryAdapter } from "oidc-provider/lib/adapters/memory_adapter.js";

const SCOPES = ["read", "write", "mcp"];
const adapter = createMemoryAdapter(); // It outlives the provider, which is rebuilt on a change.
const cookieKey = randomUUID();
const state = {
  keys: [newKey()],
  clients: [],
  people: {}, // claims, by subject
  seconds: { access: 600, refresh: 3600 },
  registration: true,
  format: "jwt",
  claimsInIdToken: true,
  down: false,
  hold: false, // Requests for tokens wait, and are counted in `held`.
  held: 0,
  requests: [],
  issued: [],
  grants: [],
};
let issuer, provider, handle;

function newKey() {
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  return { ...privateKey.export({ format: "jwk" }), kid: randomUUID(), use: "sig" };
}

function build() {
  provider = new Provider(issuer, {
    adapter,
    clients: state.clients,
    jwks: { keys: state.keys },
    cookies: { keys: [cookieKey] },
    clockTolerance: 0,
    scopes: ["openid", "offline_access", ...SCOPES],
    claims: {
      openid: ["sub"],
      email: ["email", "email_verified"],
      profile: ["name", "preferred_username", "groups", "oid", "hasgroups"],
    },
    conformIdTokenClaims: !state.claimsInIdToken,
    findAccount: (ctx, sub) => ({ accountId: sub, claims: () => ({ ...state.people[sub], sub }) }),
    extraTokenClaims: (ctx, token) => state.people[token.accountId ?? token.clientId],
    issueRefreshToken: (ctx, client) => client.grantTypeAllowed("refresh_token"),
    expiresWithSession: () => false,
    rotateRefreshToken: true,
    pkce: { required: () => true },
    renderError: (ctx, out) => void (ctx.body = out),
    ttl: {
      AccessToken: () => state.seconds.access,
      ClientCredentials: () => state.seconds.access,
      RefreshToken: () => state.seconds.refresh,
      ...Object.fromEntries(["Grant", "IdToken", "Interaction", "Session"].map((k) => [k, 3600])),
    },
    features: {
      devInteractions: { enabled: false }, // Its pages load fonts from the internet.
      clientCredentials: { enabled: true },
      introspection: { enabled: true, allowedPolicy: () => true },
      revocation: { enabled: true },
      registration: { enabled: state.registration },
      resourceIndicators: {
        enabled: true,
        useGrantedResource: () => true,
        getResourceServerInfo: (ctx, audience) => ({
          audience,
          scope: SCOPES.join(" "),
          accessTokenFormat: state.format,
        }),
      },
    },
  });
  provider.use(async (ctx, next) => {
    await next();
    const { grant_type, resource, scope } = ctx.oidc?.params ?? {};
    const client_id = ctx.oidc?.client?.clientId;
    const { path, status } = ctx;
    state.requests.push({ path, status, grant_type, resource, scope, client_id });
    if (path === "/token") {
      const { access_token, refresh_token, id_token } = ctx.body ?? {};
      state.issued.push(...[access_token, refresh_token, id_token].filter(Boolean));
    }
  });
  handle = provider.callback();
}

async function interact(request, response) {
  const { prompt, params, session, grantId } = await provider.interactionDetails(request, response);
  if (request.method === "GET") {
    const name = prompt.name === "login" ? '<label>Name <input name="login"></label>' : "";
    response.setHeader("content-type", "text/html");
    return response.end(
      `<!doctype html><title>Provider</title><link rel="icon" href="data:,">
       <form method="post">${name}<button>${name ? "Sign in" : "Allow"}</button>
       <button name="refuse" value="1">Refuse</button></form>`,
    );
  }
  const form = new URLSearchParams(await text(request));
  const finish = (result) => provider.interactionFinished(request, response, result);
  if (form.has("refuse")) return finish({ error: "access_denied" });
  if (prompt.name === "login") return finish({ login: { accountId: form.get("login") } });

  const grant = grantId
    ? await provider.Grant.find(grantId)
    : new provider.Grant({ accountId: session.accountId, clientId: params.client_id });
  const { missingOIDCScope, missingOIDCClaims, missingResourceScopes } = prompt.details;
  if (missingOIDCScope) grant.addOIDCScope(missingOIDCScope);
  if (missingOIDCClaims) grant.addOIDCClaims(missingOIDCClaims);
  for (const [resource, scopes] of Object.entries(missingResourceScopes ?? {})) {
    grant.addResourceScope(resource, scopes);
  }
  state.grants.push(await grant.save());
  return finish({ consent: { grantId: state.grants.at(-1) } });
}

async function control(request, response) {
  const { rotate, revoke, ...changes } = await json(request);
  Object.assign(state, changes);
  if (rotate) state.keys = [newKey(), ...(rotate === "keep" ? state.keys : [])];
  if (revoke) await Promise.all(state.grants.splice(0).map((id) => adapter("Grant").destroy(id)));
  const configured = ["clients", "registration", "claimsInIdToken"];
  if (rotate || configured.some((name) => name in changes)) build();
  response.end(JSON.stringify(state));
}

const server = createServer(async (request, response) => {
  try {
    if (request.url === "/control") return await control(request, response);
    if (state.hold && request.url === "/token") {
      state.held += 1;
      while (state.hold) await new Promise((resume) => setTimeout(resume, 20));
    }
    if (state.down) {
      state.requests.push({ path: request.url.split("?")[0], status: 503 });
      return response.writeHead(503).end();
    }
    await (request.url.startsWith("/interaction/") ? interact : handle)(request, response);
  } catch (error) {
    response.writeHead(500).end(String(error.error_description ?? error.stack));
  }
});
server.listen(0, "127.0.0.1", () => {
  issuer = `http://127.0.0.1:${server.address().port}`;
  build();
  console.log(`issuer ${issuer}`);
});
process.stdin.on("end", () => process.exit()).resume();
