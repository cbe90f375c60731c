// The client that the conformance suite starts. It uses all that the server lists, over HTTP or,
// if FLOWPIN is set, through the guard. A direct run saves its listing under WORK, and a guarded one
// pins that, so that the suite's server hears from nobody but the guard.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { fileURLToPath } from "node:url";

import { StdioClientTransport, StreamableHTTPClientTransport, newClient } from "./sdk.mjs";

const { FLOWPIN, WORK, MCP_CONFORMANCE_SCENARIO: scenario } = process.env;
const revision = process.env.MCP_CONFORMANCE_PROTOCOL_VERSION;
const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const url = process.argv[2];
const isAuth = scenario.startsWith("auth/");
const folder = `${WORK}/${revision}/${scenario}`;
const saved = `${folder}/listing.json`;

// The SDK's own class probes in a second process, which would sign in a second time.
class OneProcess extends StdioClientTransport {}

async function oauthSettings() {
  if (scenario === "auth/basic-cimd") return { client_id: "https://conformance-test.local/client-metadata.json" };
  if (!context.client_id) return {};
  // A secret goes only to an issuer that the policy or the pins name.
  const resource = await (await fetch(new URL("/.well-known/oauth-protected-resource/mcp", url))).json();
  const { client_id, client_secret, private_key_pem: private_key } = context;
  return { client_id, client_secret, private_key, issuer: resource.authorization_servers[0] };
}

async function guard() {
  if (!fs.existsSync(saved)) {
    fs.writeFileSync(saved, JSON.stringify({ tools: [{ name: "test-tool", inputSchema: { type: "object" } }] }));
  }
  execFileSync("sh", ["-c", '"$0" lock s --from listing.json; test -d .chainweaver', FLOWPIN], { cwd: folder });
  const policy = { servers: { s: { url, oauth: await oauthSettings() } }, on_drift: isAuth ? "accept" : "error" };
  fs.writeFileSync(`${folder}/policy.yml`, JSON.stringify(policy));
  const login = scenario.includes("client-credentials") ? [] : ["--login"];
  const browser = fileURLToPath(new URL("../servers/browser.py", import.meta.url));
  const args = ["guard", "s", "--config", "policy.yml", ...login];
  return new OneProcess({ command: FLOWPIN, args, cwd: folder, env: { BROWSER: `python3 ${browser}` } });
}

function callsOf(tools) {
  // The guard refuses a null that the pinned schema does not allow, so neither run sends one.
  const withoutNulls = (value) => JSON.parse(JSON.stringify(value, (_, member) => member ?? undefined));
  if (context.toolCalls) return withoutNulls(context.toolCalls);
  if (scenario === "json-schema-2020-12-preservation") {
    return [{ name: tools[1].name, arguments: { schema: tools[0].inputSchema } }];
  }
  const sample = (schema) => (["number", "integer"].includes(schema.type) ? 1 : "text");
  return tools.map(({ name, inputSchema: { properties = {} } }) => ({
    name,
    arguments: Object.fromEntries(Object.entries(properties).map(([key, schema]) => [key, sample(schema)])),
  }));
}

if (isAuth && !FLOWPIN) process.exit(0);
fs.mkdirSync(folder, { recursive: true });
const client = newClient(revision, { elicitation: { form: { applyDefaults: true } }, roots: {}, sampling: {} });
client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: {} }));
try {
  await client.connect(FLOWPIN ? await guard() : new StreamableHTTPClientTransport(new URL(url)));
  const declared = client.getServerCapabilities();
  const { tools } = await client.listTools();
  const { prompts } = declared.prompts ? await client.listPrompts() : { prompts: [] };
  const { resources } = declared.resources ? await client.listResources() : { resources: [] };
  if (!FLOWPIN && tools.length) fs.writeFileSync(saved, JSON.stringify({ tools, prompts }));
  const outcomes = await Promise.allSettled([
    ...callsOf(tools).map((call) => client.callTool(call)),
    ...prompts.map(({ name }) => client.getPrompt({ name })),
    ...resources.slice(0, 1).map(({ uri }) => client.readResource({ uri })),
  ]);
  for (const { reason, value } of outcomes) {
    if (reason || value.isError) console.error(reason?.message ?? JSON.stringify(value));
  }
} finally {
  await client.close();
}
