// Makes and reads an element with the official TypeScript client, and prints what it saw.
//
//     client.mts VERSION URL        with OW_API_KEY and OW_API_PIN set
//     client.mts VERSION COMMAND…   the same, over stdio

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [version, target, ...args]: string[] = process.argv.slice(2);
const env = process.env as Record<string, string>;
const headers = { "API-Key": env.OW_API_KEY, "API-Pin": env.OW_API_PIN };

const client = new Client(
  { name: "loregate-test", version: "1" },
  version === "2026-07-28"
    ? { versionNegotiation: { mode: { pin: version } } }
    : { supportedProtocolVersions: [version] },
);
await client.connect(
  target.startsWith("http://")
    ? new StreamableHTTPClientTransport(new URL(target), { requestInit: { headers } })
    : new StdioClientTransport({ command: target, args, env }),
);

const call = (name: string, values: Record<string, unknown>) =>
  client.callTool({ name, arguments: values });
const { tools } = await client.listTools();
const made = await call("create_element", { type: "location", element: { name: "Ærø" } });
const { id } = made.structuredContent as { id: string };
const read = await call("get_element", { type: "location", id });
const missing = await call("get_element", { type: "law", id });
console.log(JSON.stringify({
  version: client.getNegotiatedProtocolVersion(),
  tools: tools.length,
  element: read.structuredContent,
  refusal: missing.isError && (missing.content[0] as { text: string }).text,
}));
await client.close();
