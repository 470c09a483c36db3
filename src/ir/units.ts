// Quantities as a person reads them.

function scaled(amount: number, base: number, units: readonly string[]): string {
  if (!Number.isFinite(amount)) return "∞";
  let power = 0;
  while (power < units.length - 1 && amount / base ** power >= 999.5) power++;
  const digits = power === 0 ? String(amount) : (amount / base ** power).toPrecision(3);
  return `${digits} ${units[power]}`.trimEnd();
}

/** As in `1.50 GiB`. */
export const formatBytes = (bytes: number): string =>
  scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]);

/** `512M`, `1.5GB`, `2GiB` or a count of bytes; nothing for any other text. The units are powers of 1024. */
export function parseBytes(text: string): number | undefined {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?) ?([kmgt]?)i?b?$/i.exec(text) ?? [];
  return amount === undefined
    ? undefined
    : Math.floor(Number(amount) * 1024 ** (unit ? "kmgt".indexOf(unit.toLowerCase()) + 1 : 0));
}

export const formatFlops = (flops: number): string => scaled(flops, 1000, ["", "k", "M", "G", "T", "P", "E"]);
export const formatCount = (count: number): string => String(count).replace(/\B(?=(\d{3})+$)/g, ",");
export const formatShare = (part: number, whole: number): string =>
  part > 0 && Number.isFinite(whole) ? `${((100 * part) / whole).toFixed(1)}%` : "";

/** At most `width` characters, none of them one that a terminal or an XML parser would trip over. */
export function clip(text: string, width: number): string {
  const short = text.length > width ? `${text.slice(0, width - 1)}…` : text;
  return short.replace(/[\p{Cc}\p{Cs}\ufffe\uffff]/gu, "\ufffd");
}
