// Opens each page wide and light, and narrow and dark. It prints a line for each.
//
//     console-pages.mts '{"link": …, "join": …, "pages": […], "pictures": FOLDER or null}'

import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { browser, faults, open } from "./chromium.mts";

type Given = { link: string; join: string; pages: string[]; pictures: string | null };
const { link, join, pages, pictures }: Given = JSON.parse(process.argv[2]);
const { origin } = new URL(link);
const page = await open(origin);
const stranger = await open(origin);

/** Runs in the page. */
function flaws(): string[] {
  const { scrollWidth, clientWidth } = document.documentElement;
  const fields = document.querySelectorAll<HTMLInputElement>("input:not([type=hidden]), select, textarea");
  const unnamed = [...fields].filter((field) => !field.labels?.length && !field.ariaLabel);
  const foreign = document.querySelectorAll("img[src=x], [onfocus], [onerror], script:not([src])");
  return [
    ...(scrollWidth > clientWidth ? ["it scrolls sideways"] : []),
    ...(document.querySelectorAll("h1").length === 1 ? [] : ["it has no one heading"]),
    ...unnamed.map((field) => `${field.name} has no label`),
    ...[...foreign].map((element) => `markup got in: ${element.outerHTML}`),
  ];
}

async function look(at: Page, name: string): Promise<void> {
  for (const [width, colorScheme] of [[1200, "light"], [360, "dark"]] as const) {
    await at.setViewportSize({ width, height: 760 });
    await at.emulateMedia({ colorScheme });
    const file = `${name.replace(/[0-9a-f-]{36}/g, "").replace(/\W+/g, "-")}-${width}.png`;
    if (pictures) await at.screenshot({ path: `${pictures}/page${file}`, fullPage: true });
    faults.push(...(await at.evaluate(flaws)).map((flaw) => `${name} at ${width}: ${flaw}`));
    console.log(file);
  }
}

await stranger.goto(`${origin}/console`);
await look(stranger, "/sign-in");
await stranger.goto(join);
await stranger.getByLabel("Your name").waitFor();
await look(stranger, "/join");

await page.goto(link);
await page.getByRole("button", { name: "Sign in" }).click();
await page.getByText("Your worlds").waitFor();
for (const path of pages) {
  assert.equal((await page.goto(`${origin}/console${path}`))?.status(), 200, path);
  await look(page, path);
}
await page.goto(`${origin}/console/nowhere`);
await look(page, "/missing");
await page.goto(`${origin}/console${pages.find((path) => path.endsWith("/keys"))}`);
await page.getByRole("button", { name: "Make the key" }).click();
await page.getByText("Your new read key").waitFor();
await look(page, "/secret");

assert.deepEqual(faults, []);
await browser.close();
