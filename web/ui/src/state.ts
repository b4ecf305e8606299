import { useSyncExternalStore } from "react";

const listeners = new Set<() => void>();
/** What is stored is also kept here, for a browser whose storage is full or turned off. */
const memory = new Map<string, string>();

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

type Storage = "localStorage" | "sessionStorage";

function stored(storage: Storage, key: string): string {
  try {
    return memory.get(key) ?? window[storage].getItem(key) ?? "";
  } catch {
    return "";
  }
}

function useStored(storage: Storage, key: string): [string, (value: string) => void] {
  const write = (value: string) => {
    memory.set(key, value);
    try {
      if (value) window[storage].setItem(key, value);
      else window[storage].removeItem(key);
    } catch {
      // Storage is full or turned off, but the value is still in memory.
    }
    listeners.forEach((listener) => listener());
  };
  return [useSyncExternalStore(subscribe, () => stored(storage, key)), write];
}

/** A choice that this browser remembers. */
export const usePreference = (key: string) => useStored("localStorage", key);

/** The chosen language, or else the browser's. */
export const language = () => ((stored("localStorage", "language") || navigator.language).startsWith("ja") ? "ja" : "en");

export const useLanguage = () => useSyncExternalStore(subscribe, language);

/** Typed text, which outlasts an error, a change of page and a reload, but not the tab. */
export const useDraft = (key: string) => useStored("sessionStorage", `draft.${key}`);

/** Returns a draft, its setter, and a function that removes what was sent but keeps whatever was typed since. */
export function useMessageDraft(key: string) {
  const [text, setText] = useDraft(key);
  const spend = (sent: string) => {
    const latest = memory.get(`draft.${key}`) ?? sent;
    if (latest.startsWith(sent)) setText(latest.slice(sent.length));
  };
  return [text, setText, spend] as const;
}

let now = Date.now();
const watchers = new Set<() => void>();
setInterval(() => {
  now = Date.now();
  watchers.forEach((watcher) => watcher());
}, 1000);

function watch(watcher: () => void) {
  watchers.add(watcher);
  return () => watchers.delete(watcher);
}

/** The time, to the second, or 0 and no redrawing when it is not wanted. */
export const useNow = (wanted = true) => useSyncExternalStore(watch, () => (wanted ? now : 0));
