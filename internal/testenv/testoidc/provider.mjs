// An OpenID Connect provider on loopback. It prints its issuer, and ends when its input does.
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

const { Users, Redirects, TokenSeconds, ClientID, ClientSecret } = JSON.parse(process.env.OPTIONS);
const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;

const claimsOf = (sub) => ({ sub, email: `${sub}@example.com`, email_verified: true, groups: Users[sub] ?? [] });
const grant_types = ["authorization_code", "refresh_token"];
const provider = new Provider(issuer, {
  clients: [
    { client_id: "cli", application_type: "native", token_endpoint_auth_method: "none", grant_types, redirect_uris: ["http://127.0.0.1/callback"] },
    ...(Redirects ? [{ client_id: ClientID, client_secret: ClientSecret, redirect_uris: Redirects }] : []),
  ],
  jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
  cookies: { keys: ["test"] },
  claims: { email: ["email", "email_verified"], profile: ["groups"] },
  findAccount: (_, accountId) => ({ accountId, claims: () => claimsOf(accountId) }),
  extraTokenClaims: (_, token) => claimsOf(token.accountId),
  issueRefreshToken: (_, client) => client.grantTypeAllowed("refresh_token"),
  expiresWithSession: () => false,
  features: {
    devInteractions: { enabled: false },
    registration: { enabled: true },
    resourceIndicators: {
      useGrantedResource: () => true,
      getResourceServerInfo: (_, audience) => ({ audience, scope: "mcp", accessTokenFormat: "jwt", accessTokenTTL: TokenSeconds || 3600 }),
    },
  },
});

// The page asks only for a name, and the person consents to all that the client wants.
async function signIn(request, response) {
  if (request.method === "GET") {
    response.setHeader("Content-Type", "text/html");
    return response.end('<form method="post"><input name="login" autofocus><button type="submit">Sign in</button></form>');
  }
  const accountId = new URLSearchParams(await text(request)).get("login");
  if (!(accountId in Users)) {
    return provider.interactionFinished(request, response, { error: "access_denied", error_description: "no such person" });
  }
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope ?? "");
  if (params.resource) grant.addResourceScope(params.resource, "mcp");
  await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}

const serve = provider.callback();
server.on("request", (request, response) => {
  if (!request.url.startsWith("/interaction/")) return serve(request, response);
  signIn(request, response).catch((error) => response.writeHead(400).end(String(error)));
});
console.log(issuer);
process.stdin.on("end", () => process.exit()).resume();
