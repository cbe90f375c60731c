// The official TypeScript client, from where .ci/install-servers puts it.
import { createRequire } from "node:module";

const require = createRequire(new URL("../../target/tools/sdk/", import.meta.url));
export const { Client, StreamableHTTPClientTransport } = require("@modelcontextprotocol/client");
export const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

export function newClient(revision, capabilities) {
  const mode = revision === "2026-07-28" ? { pin: revision } : "legacy";
  return new Client({ name: "sdk", version: "1" }, { capabilities, versionNegotiation: { mode } });
}
