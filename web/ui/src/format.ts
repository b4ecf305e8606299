import stripAnsi from "strip-ansi";
import type { Usage } from "./api/schema";

/** Drops terminal escapes, controls, and the marks that reorder text. React escapes the rest. */
export const plain = (text = "") =>
  stripAnsi(text)
    .replace(/\r\n?/g, "\n")
    .replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, "");

/** Shows controls and the marks that reorder text, where plain would drop them along with what they hide. It is for files under review. */
export const visible = (text: string) =>
  text.replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, (c) => `⟨U+${c.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}⟩`);

export function span(ms: number): string {
  const s = Math.max(0, Math.floor(ms / 1000));
  const two = (n: number) => String(n).padStart(2, "0");
  if (s < 60) return `${s}s`;
  if (s < 3600) return `${Math.floor(s / 60)}m ${two(s % 60)}s`;
  if (s < 86400) return `${Math.floor(s / 3600)}h ${two(Math.floor(s / 60) % 60)}m`;
  return `${Math.floor(s / 86400)}d ${Math.floor(s / 3600) % 24}h`;
}

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export const count = (n: number) => compact.format(n);

export const dollars = (n: number) => `$${n.toFixed(n > 0 && n < 0.01 ? 4 : 2)}`;

/** The cost where all of it is known, and else the tokens. */
export function used(usage: Usage, unit: string): string {
  const tokens = usage.input_tokens + usage.output_tokens;
  return usage.cost_known && usage.cost_usd > 0 ? dollars(usage.cost_usd) : tokens > 0 ? `${count(tokens)} ${unit}` : "";
}

/** The zone in which the page shows times. The hub is asked to write logs in it too. */
export const timeZone = new Intl.DateTimeFormat().resolvedOptions().timeZone;

/** The time alone for today, and else with the date. */
export function when(time: string | number, locale: string, seconds = true): string {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(locale, { dateStyle: today ? undefined : "medium", timeStyle: seconds ? "medium" : "short", hourCycle: "h23" });
}

export const baseName = (path: string) => path.slice(path.lastIndexOf("/") + 1);

/** A worker, with the node that it ran on. */
export const workerAt = ({ worker, node }: { worker: string; node?: string }) => (node ? `${worker}@${node}` : worker);

/** A cost, which may be known only in part. */
export const cost = (usd: number, known: boolean, unknownCost: (least: string) => string) => (known ? dollars(usd) : unknownCost(usd > 0 ? dollars(usd) : ""));
