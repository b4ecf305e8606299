import { HubError, post } from "./http";
import { keepSession } from "./session";

/**
 * If the page was opened by a one-time link, exchanges its code for a session, and takes the code out of the address.
 * A link that has been used is no error: the browser may be signed in already, and if not, the page says how to.
 */
export async function signInByLink(): Promise<Error | undefined> {
  if (location.pathname !== "/signin") return;
  const code = new URLSearchParams(location.search).get("code") ?? "";
  try {
    keepSession((await post("/signin", { code })).token);
  } catch (error) {
    // The address stays, so that a reload tries the link again.
    if (!(error instanceof HubError && error.status === 401)) return error as Error;
  }
  history.replaceState(null, "", "/");
}
