import { pathToFileURL } from "node:url";
import { expect } from "vitest";
import { scratch } from "../cli/harness.js";

/** Gives a function that writes a module's page with the command line, and opens it with `open`. */
export const viewer =
  (open) =>
  async (text, flags = [], file = "out.html") => {
    const { run, path } = scratch({ "m.hlo": text });
    expect(run("view", "m.hlo", "-o", file, ...flags)).toMatchObject({ status: 0, stderr: "" });
    const url = pathToFileURL(path(file)).href;
    const { page, requests } = await open(url);
    await page.waitForSelector(".node");
    const expectText = (selector, part) => expect.poll(() => page.textContent(selector)).toContain(part);
    const expectSelected = async (name) => {
      await expect.poll(() => page.textContent(".row.selected .name")).toBe(`%${name}`);
      await expectText("#n0", `%${name}`);
      await expectText(".facts h2", `%${name}`);
    };
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    const address = () => page.evaluate(() => location.hash);
    return { page, url, requests, expectText, expectSelected, press, address };
  };
