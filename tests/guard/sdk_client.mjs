// Usage: sdk_client.mjs REVISION COMMAND… Prints what the official TypeScript client is told.
import { StdioClientTransport, newClient } from "./sdk.mjs";

const [revision, command, ...args] = process.argv.slice(2);
const client = newClient(revision, { elicitation: {} });
client.setRequestHandler("elicitation/create", ({ params }) => {
  console.log("asked");
  return params.message.includes("old") ? { action: "accept", content: { approve: true } } : { action: "decline" };
});
await client.connect(new StdioClientTransport({ command, args }));
console.log(client.getNegotiatedProtocolVersion());
console.log((await client.listTools()).tools.map((tool) => tool.name).join(" "));
for (const [name, text] of [["read", "a"], ["share", "a"], ["count", "a"], ["wipe", "old"], ["wipe", "new"]]) {
  console.log((await client.callTool({ name, arguments: { text } })).content[0].text);
}
await client.close();
