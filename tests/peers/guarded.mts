// Calls a guarded server's tools with the official TypeScript client, and prints what it saw.
//
//     guarded.mts VERSION URL CALLS     CALLS is a JSON list of [tool, arguments]
//
// It sends LOREGATE_KEY or, with none, signs in wherever the gateway's metadata says.

import {
  Client,
  ClientCredentialsProvider,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";

const [version, url, calls]: string[] = process.argv.slice(2);
const key: string | undefined = process.env.LOREGATE_KEY;

const era =
  version === "2026-07-28"
    ? { versionNegotiation: { mode: { pin: version } } }
    : { supportedProtocolVersions: [version] };
const capabilities = { sampling: {}, elicitation: { form: {} }, roots: {} };
const client = new Client({ name: "loregate-test", version: "1" }, { ...era, capabilities });
client.setRequestHandler("sampling/createMessage", async () => ({
  role: "assistant",
  model: "test",
  content: { type: "text", text: "sampled by the client" },
}));
client.setRequestHandler("elicitation/create", async () => ({ action: "decline" }));
client.setRequestHandler("roots/list", async () => ({ roots: [{ uri: "file:///" }] }));

const login = { clientId: "scribe", clientSecret: "test", scope: "notes:write" };
const credential = key
  ? { requestInit: { headers: { "API-Key": key } } }
  : { authProvider: new ClientCredentialsProvider(login) };
await client.connect(new StreamableHTTPClientTransport(new URL(url), credential));

let progress = 0;
const said: string[] = [];
for (const [name, values] of JSON.parse(calls) as [string, Record<string, unknown>][]) {
  const options = { onprogress: () => void progress++ };
  const { content, isError } = await client.callTool({ name, arguments: values }, options);
  said.push(`${isError ? "refused" : "ok"}: ${(content[0] as { text: string }).text}`);
}
const tools = (await client.listTools()).tools.map((tool) => tool.name);
console.log(JSON.stringify({ version: client.getNegotiatedProtocolVersion(), tools, said, progress }));
await client.close();
