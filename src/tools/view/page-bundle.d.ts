/** `page/`, which scripts/build.mjs bundles into text that may stand inside an HTML element. */
declare module "hlo-opt:page" {
  export const script: string;
  export const style: string;
  /** Of the packages in `script`. */
  export const licenses: string;
}
