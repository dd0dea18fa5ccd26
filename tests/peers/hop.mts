// The conformance suite cannot send a credential, so this adds one on its way to the gateway.
//
//     hop.mts GATEWAY_PORT KEY     prints the port that it listens on

import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { pipeline } from "node:stream";

const [port, key]: string[] = process.argv.slice(2);

const hop = createServer((incoming, outgoing) => {
  const { method, url: path } = incoming;
  const headers = { ...incoming.headers, "api-key": key };
  const onward = request({ host: "127.0.0.1", port, method, path, headers, agent: false });
  onward.on("response", (answer) => {
    outgoing.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders();
    pipeline(answer, outgoing, () => onward.destroy());
  });
  outgoing.on("close", () => onward.destroy());
  onward.on("error", () => outgoing.destroy());
  incoming.pipe(onward);
});
hop.listen(0, "127.0.0.1", () => console.log((hop.address() as AddressInfo).port));
