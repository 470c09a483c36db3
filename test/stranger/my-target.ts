import { defineCustomCall } from "hlo-opt/toolkit";

export default defineCustomCall({ targets: ["twice"], expand: ([x], _, b) => b.add(x!, x!) });
