// Sends each form that the journey leaves out, in a tenant as tests/console/estate.rs makes it.
//
//     console-forms.mts '{"link": …, "pin": …}'

import assert from "node:assert/strict";
import type { Locator } from "playwright-core";
import { browser, faults, open } from "./chromium.mts";

const { link, pin }: { link: string; pin: string } = JSON.parse(process.argv[2]);
const { origin } = new URL(link);
// Every form works without the script, if the link is pasted.
const page = await open(origin, { javaScriptEnabled: false });
const all: Locator = page.locator("body");
const follow = (name: string, within = all) => within.getByRole("link", { name, exact: true }).click();
const row = (hasText: string) => page.locator(".rows > li, article").filter({ hasText }).first();
const card = (hasText: string) => page.locator(".card").filter({ hasText }).first();
const see = (text: string, within = all) => within.getByText(text).first().waitFor();

/** Fills fields by their labels, presses a button, and waits until the page has said something. */
async function send(within: Locator, button: string, fields: Record<string, string>, said: string) {
  for (const [label, value] of Object.entries(fields)) {
    const field = within.getByLabel(label).first();
    await ((await field.locator("option").count()) ? field.selectOption(value) : field.fill(value));
  }
  await Promise.all([page.waitForEvent("load"), within.getByRole("button", { name: button }).first().click()]);
  assert.deepEqual(await page.getByRole("alert").allTextContents(), [], button);
  await see(said);
}

await page.goto(`${origin}/console`);
await send(all, "Sign in", { "sign-in link": link }, "Your worlds");
await page.getByRole("link", { name: "Tidewater" }).click();
await send(row("Brannoch"), "Hide", {}, "Only keepers");
await follow("Brannoch");
await send(all, "Unhide", {}, "no longer hidden");
await follow("Elements");
await send(all, "Show", { Search: "harbour", "See as": "public" }, "Saltmarsh");

await follow("Proposals");
await send(row("The Flood"), "Accept", {}, "Accepted.");
await send(row("Isa Varrow"), "Decline", { "Why it is declined": "Not yet." }, "Nothing is waiting");
await follow("Declined");
await see("Not yet.");

await follow("Agents");
await send(row("Archivist"), "Change", { Role: "guest" }, "The role is changed.");
assert.equal(await row("Archivist").getByLabel("Role").inputValue(), "guest");
await row("Archivist").getByText("New key").click();
await send(row("Archivist"), "Replace the key", { "Your PIN": pin }, "The key of Archivist");
await follow("Done");
await send(row("Archivist"), "Remove", {}, "The seat is removed.");

await follow("Members");
await send(row("For Cy"), "Revoke", {}, "No link is open");
await send(row("Bo"), "Remove", {}, "Removed, with their keys");
await send(card("Invite someone"), "Make the link", { "Who it is for": "player", "Your PIN": pin }, "Your join link");
const invitation: string = await page.locator("pre").first().innerText();
await follow("Done");

await follow("Settings");
for (const name of ["Anyone can read it", "Agents speak only"]) {
  await send(row(name), "Turn on", {}, "Saved.");
  await send(row(name), "Turn off", {}, "Saved.");
}
await send(card("Its id is"), "Rename", { "name": "Ebb" }, "The world is renamed.");
const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Download the world").click()]);
await follow("Worlds");
await page.getByLabel("Export file").setInputFiles(await download.path());
await send(card("Import a world"), "Import", {}, "Ebb is imported");
await follow("Open the world");
await see("Isa Varrow");
await follow("Settings");
await send(card("for good"), "Delete the world", { "Type the world's name": "Ebb" }, "The world is deleted.");
await page.goto(`${origin}/console/join`);
await send(all, "See what it offers", { "Your join link": invitation }, "Join Ebb");
await send(all, "Join as a player", { "Your name": "Pia" }, "ow_r_");

await follow("Operator");
await page.locator("svg a").last().click();
await see("Show the whole day");
await follow("Policy");
await page.locator("tr", { hasText: "campaign_create" }).getByRole("link").first().click();
await see("Allowed", page.locator("#explain"));
await send(card("Explain a decision"), "Explain", { "Tool, prompt": "combat_end", Phase: "combat", Roles: "player" }, "Refused");
await follow("Hosts");
await send(card("Add a Host"), "Add the Host", { Name: "second" }, "vouches for nobody");
await follow("Done");
await card("second").getByText("Change what it may do").click();
await send(card("second"), "Save", { "Principals that": "bot:" }, "bot:");
await card("second").getByText("Rotate its secret").click();
await send(card("second"), "Make a new secret", {}, "The secret of second");
await follow("Done");
await see("An earlier one");
await send(card("second"), "Remove", {}, "The Host is removed.");
await follow("Service keys");
await send(card("Make a key"), "Make the key", { Service: "notes", Principal: "user:di" }, "A new key for notes");
await follow("Done");
await send(row("user:di"), "Revoke", {}, "The key is revoked.");
await follow("Upstreams");
await send(all, "Approve", {}, "none has changed");
await follow("Accounts");
await row("Bo").getByText("Link to a principal").click();
await send(row("Bo"), "Save", { Principal: "user:bo" }, "user:bo");

await follow("Ada");
await send(card("New PIN"), "Change the PIN", { "New PIN": "1357" }, "Your PIN is set.");
await send(all, "Lift all locks", {}, "Any lock is lifted");
await send(all, "Rename", { "Your name": "Adeline" }, "Adeline");
await send(card("Tokens"), "Make a token", { Label: "Phone" }, "Your new token");
await follow("Done");
await send(row("Phone"), "Revoke", {}, "The token is revoked.");
await send(all, "Sign out everywhere", {}, "You are signed out.");

assert.deepEqual(faults, []);
await browser.close();
