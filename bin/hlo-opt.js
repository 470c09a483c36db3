#!/usr/bin/env node
// CommonJS, which Node starts sooner than a module.
const { loadScript } = require("../dist/launch.cjs");

const argv = process.argv.slice(2);
void loadScript(argv)
  .then((script) => script ?? import("../dist/cli.js"))
  .then(({ main }) => main(argv));
