// Chromium, watched for anything that a page should never cause.

import { execFileSync } from "node:child_process";
import { type BrowserContextOptions, type Page, chromium } from "playwright-core";

const program: string = process.env.CHROMIUM ?? "chromium";
const executablePath: string = execFileSync("which", [program], { encoding: "utf8" }).trim();
export const browser = await chromium.launch({ executablePath });

/** Alerts, errors, breaches of the content policy, and requests to anywhere else. */
export const faults: string[] = [];

export async function open(origin: string, options: BrowserContextOptions = {}): Promise<Page> {
  const page = await (await browser.newContext(options)).newPage();
  page.on("dialog", (dialog) => {
    if (dialog.type() !== "confirm") faults.push(`a dialog at ${page.url()}`);
    return dialog.accept();
  });
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => {
    if (line.text().includes("Content Security Policy")) faults.push(line.text());
  });
  page.on("request", (request) => {
    if (!request.url().startsWith(origin)) faults.push(`a request for ${request.url()}`);
  });
  return page;
}
