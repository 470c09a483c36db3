// The page's entry point.
import { instance } from "@viz-js/viz";
import type { PageData } from "../page-data.js";
import { App } from "./app.js";

const data: PageData = JSON.parse(document.getElementById("data")?.textContent ?? "");
new App(data, await instance());
