// An owner's first evening, with the official MCP client as the assistant and the agent.
//
//     console-journey.mts '{"link": …, "pin": …}'

import assert from "node:assert/strict";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { browser, faults, open } from "./chromium.mts";

const { link, pin }: { link: string; pin: string } = JSON.parse(process.argv[2]);
const { origin } = new URL(link);
const page = await open(origin, { permissions: ["clipboard-read", "clipboard-write"] });
const follow = (name: string) => page.getByRole("link", { name, exact: true }).click();
const press = (name: string) => page.getByRole("button", { name, exact: true }).click();
const see = (text: string) => page.getByText(text).first().waitFor();

/** Connects as the page's snippet says, which is taken with its Copy button. */
async function connect(): Promise<(name: string, values: object) => Promise<any>> {
  const snippet = page.locator(".secret", { hasText: "mcp.json" });
  await snippet.getByRole("button", { name: "Copy" }).click();
  await snippet.getByText("Copied").waitFor();
  const copied: string = await page.evaluate("navigator.clipboard.readText()");
  const { url, headers } = JSON.parse(copied).mcpServers.onlyworlds;
  const client = new Client({ name: "loregate-test", version: "1" });
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
  return (name, values) => client.callTool({ name, arguments: { ...values } });
}

// By keyboard alone, up to the first world.
await page.goto(link);
await see("Your link is ready");
assert.equal(new URL(page.url()).hash, "");
await page.keyboard.press("Enter");
await see("Your worlds");
assert.equal(await page.evaluate("document.cookie"), "");
await page.getByLabel("Name").focus();
await page.keyboard.type("Tidewater");
await page.keyboard.press("Tab");
await page.keyboard.type(`${pin}\n`);
await see("Tidewater is ready");
await follow("Open the world");
await see("There is nothing here yet");

await follow("Keys");
await page.getByLabel("What it is for").fill("Laptop");
await page.getByLabel("Read and write").check();
await press("Make the key");
await see("Enter your PIN to do this");
await page.locator("[name=pin]").fill(pin);
await press("Make the key");
const assistant = await connect();
const isa = { type: "character", element: { name: "Isa", description: "She keeps the ledger." } };
const { id } = (await assistant("create_element", isa)).structuredContent;
// The key is shown once, and reloading makes no other.
await page.reload();
await see("Your keys");
assert.equal(await page.getByText("Laptop", { exact: true }).count(), 1);

await follow("Settings");
await page.getByRole("button", { name: "Agents only propose" }).click();
await see("Saved.");
await follow("Agents");
await page.getByLabel("The agent's name").fill("Scribe");
await page.getByLabel("Your PIN").fill(pin);
await press("Make the seat");
const agent = await connect();
await follow("Done");
await agent("update_element", { type: "character", id, fields: { description: "She keeps the light." } });
const description = async (): Promise<string> =>
  (await assistant("get_element", { type: "character", id })).structuredContent.description;
assert.equal(await description(), "She keeps the ledger.");

await follow("Proposals");
assert.deepEqual(await page.locator("del, ins").allTextContents(), ["ledger.", "light."]);
await press("Accept");
await see("Nothing is waiting");
assert.equal(await description(), "She keeps the light.");

await follow("Members");
await page.getByLabel("Your PIN").fill(pin);
await press("Make the link");
const guest = await open(origin);
await guest.goto(await page.locator("pre").first().innerText());
await guest.getByLabel("Your name").fill("Bo");
await guest.getByLabel("Choose a PIN").fill("2468");
await guest.getByRole("button", { name: "Accept" }).click();
await guest.getByRole("link", { name: "Open the world" }).click();
await guest.getByText("She keeps the light.").waitFor();
await follow("Done");

await follow("Keys");
await page.getByRole("listitem").filter({ hasText: "Laptop" }).getByRole("button", { name: "Revoke" }).click();
await see("The key is revoked");
const refusal = await assistant("get_element", { type: "character", id }).catch(String);
assert.match(JSON.stringify(refusal), /revoked/);

await follow("Operator");
await page.getByLabel("Outcome").selectOption("refused");
const record = page.locator(".records a", { hasText: "revoked key" }).filter({ hasText: "get_element" });
// The record of a refusal may trail by a second.
for (let tries = 0; tries < 100 && !(await record.count()); tries++) {
  await Promise.all([page.waitForEvent("load"), press("Filter")]);
}
await record.click();
await see("Rule: revoked key");
await see("Laptop");

await press("Sign out");
await see("You are signed out");
await page.goto(link);
await press("Sign in");
await see("This link has been used");

assert.deepEqual(faults, []);
await browser.close();
process.exit();
