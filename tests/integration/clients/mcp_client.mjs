// Drives `levee mcp` with the official SDK: node mcp_client.mjs LEVEE < calls.json
import { readFileSync } from "node:fs";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const client = new Client({ name: "levee-tests", version: "1" });
await client.connect(
  new StdioClientTransport({ command: process.argv[2], args: ["mcp"], env: process.env }),
);
await client.ping();
// Having listed the tools, the client checks each result against its output schema.
const { tools } = await client.listTools();
const results = [];
const progress = [];
for (const call of JSON.parse(readFileSync(0, "utf8"))) {
  const onprogress = (update) => progress.push(update.message);
  results.push(await client.callTool(call, undefined, { onprogress }));
}
await client.close();
console.log(JSON.stringify({ server: client.getServerVersion(), tools, results, progress }));
