// The page's entry point.
import { instance } from "@viz-js/viz";
import { HloError } from "../../../ir/error.js";
import { clip } from "../../units.js";
import type { PageData } from "../page-data.js";
import { App } from "./app.js";
import { div } from "./dom.js";

// A pass may leave text that cannot be read back, and a page that just stops would hide that.
addEventListener("error", (event) => {
  if (!(event.error instanceof HloError)) return;
  event.preventDefault();
  showFault(event.error);
});

function showFault({ message, sourceLine = "" }: HloError): void {
  const fault = div("caveat", `This step cannot be shown: ${message}`, div("", clip(sourceLine, 300)));
  document.body.prepend(fault);
  addEventListener("hashchange", () => fault.remove(), { once: true });
}

const data: PageData = JSON.parse(document.getElementById("data")?.textContent ?? "");
new App(data, await instance());
