import { useLanguage } from "../state";
import { english } from "./english";
import { japanese } from "./japanese";

export type Words = typeof english;

export const useWords = (): Words => (useLanguage() === "ja" ? japanese : english);

/** Names a value that the hub sent, or gives it as it is if this version has no word for it. */
export const named = (names: Record<string, string>, value: string) => names[value] ?? value;
