import { useEffect, useRef } from "react";

/** The latest move was Back or Forward, after which the browser puts the scroll position back. */
let returned = false;
addEventListener("popstate", () => (returned = true));
addEventListener("pushState", () => (returned = false), { capture: true }); // wouter's event

/** A new page begins at its top, with the keyboard there too, unless that is on its way along the header. */
export function useArrival(page: string) {
  const last = useRef(page);
  useEffect(() => {
    if (last.current === page) return;
    last.current = page;
    if (!returned) scrollTo(0, 0);
    if (!document.activeElement?.closest("header nav")) document.getElementById("content")?.focus({ preventScroll: true });
  }, [page]);
}

/** When the control that has the keyboard goes, as Accept does once pressed, gives it to the nearest part that can take it. */
export function useKeptFocus() {
  useEffect(() => {
    let path: EventTarget[] = [];
    const note = (e: FocusEvent) => (path = e.composedPath());
    const observer = new MutationObserver(() => {
      if (document.activeElement !== document.body || (path[0] as Node | undefined)?.isConnected !== false) return;
      const heir = path.find((e) => e instanceof HTMLElement && e.isConnected && e.hasAttribute("tabindex")) as HTMLElement | undefined;
      path = [];
      heir?.focus({ preventScroll: true });
    });
    addEventListener("focusin", note);
    observer.observe(document.body, { childList: true, subtree: true });
    return () => (removeEventListener("focusin", note), observer.disconnect());
  }, []);
}

/** Makes a double click on a button act once. Its second click would land on whatever had moved under the pointer. Icons that step or zoom are exempt. */
export function useSingleClicks() {
  useEffect(() => {
    const drop = (e: MouseEvent) => {
      if (e.detail < 2 || !(e.target instanceof Element) || !e.target.closest("button:not(.icon)")) return;
      e.preventDefault();
      e.stopPropagation();
    };
    addEventListener("click", drop, { capture: true });
    return () => removeEventListener("click", drop, { capture: true });
  }, []);
}
