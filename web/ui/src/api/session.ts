/**
 * The secret of this browser's session. It is in localStorage, which tabs share and which belongs to one port.
 * A cookie would go to every server on this host.
 */
const key = "session";

/** The secret is kept here instead if the browser's storage is full or turned off. */
let unstored = "";

export function sessionToken(): string {
  try {
    return unstored || (localStorage.getItem(key) ?? "");
  } catch {
    return "";
  }
}

export function keepSession(token: string) {
  try {
    localStorage.setItem(key, token);
  } catch {
    unstored = token;
  }
}

/** Drops the secret and the drafts, and shows the page that asks for a link. */
export function forgetSession() {
  try {
    localStorage.removeItem(key);
    sessionStorage.clear();
  } catch {
    // Storage is turned off, so there is nothing to remove.
  }
  location.assign("/");
}

// Signing out in one tab does so in all.
addEventListener("storage", (e) => {
  if (e.key === key && !e.newValue) forgetSession();
});
