import { usePreference } from "../state";
import { english } from "./english";
import { japanese } from "./japanese";

export type Words = typeof english;

/** The chosen language's words, or else the browser's. */
export function useWords(): Words {
  const [chosen] = usePreference("language");
  return (chosen || navigator.language).startsWith("ja") ? japanese : english;
}

/** Names a value that the hub sent, or gives it as it is if this version has no word for it. */
export const named = (names: Record<string, string>, value: string) => names[value] ?? value;
