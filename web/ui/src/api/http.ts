import { language } from "../state";
import type { paths } from "./schema";
import { sessionToken } from "./session";

export class HubError extends Error {
  /** status is 0 when the hub did not answer. */
  constructor(
    message: string,
    readonly status: number,
    /** The task has changed since the operator read it, so the request was refused. */
    readonly stale = false,
  ) {
    super(message);
  }
}

type Having<Method extends "get" | "post"> = { [P in keyof paths]: paths[P][Method] extends object ? P : never }[keyof paths];
type Answer<Operation> = Operation extends { responses: { 200: { content: { "application/json": infer T } } } } ? T : never;
type Query<Operation> = Operation extends { parameters: { query?: infer Q } } ? ([NonNullable<Q>] extends [never] ? unknown : NonNullable<Q>) : never;
type Body<Operation> = Operation extends { requestBody?: { content: { "application/json": infer T } } } ? T : never;

let callsUnderWay = new AbortController();

/** Ends every call that still waits for its answer, as if the hub could not be reached. */
export function abandonCalls() {
  callsUnderWay.abort();
  callsUnderWay = new AbortController();
}

async function call<T>(path: string, id: number | undefined, search: string, init: RequestInit): Promise<T> {
  const headers = new Headers(init.headers);
  headers.set("Authorization", `Bearer ${sessionToken()}`);
  headers.set("Accept-Language", language());
  let response: Response;
  try {
    response = await fetch(`/api/v1${path.replace("{id}", String(id))}${search}`, { ...init, headers, signal: AbortSignal.any([callsUnderWay.signal, ...(init.signal ? [init.signal] : [])]) });
  } catch (error) {
    throw init.signal?.aborted ? error : new HubError("unreachable", 0);
  }
  if (!response.ok) {
    const failure = (await response.json().catch(() => ({}))) as { error?: string; stale?: boolean };
    throw new HubError(failure.error ?? response.statusText, response.status, failure.stale);
  }
  return (await response.json()) as T;
}

/** Reads a route. Parameters that are empty are left out. */
export function get<P extends Having<"get">>(path: P, parameters?: Query<paths[P]["get"]> & { id?: number }, signal?: AbortSignal) {
  const { id, ...query } = parameters ?? {};
  const pairs = Object.entries(query as Record<string, string | number | boolean>).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return call<Answer<paths[P]["get"]>>(path, id, pairs.length ? `?${new URLSearchParams(pairs).toString()}` : "", { signal });
}

export function post<P extends Having<"post">>(path: P, body?: Body<paths[P]["post"]>, id?: number) {
  return call<Answer<paths[P]["post"]>>(path, id, "", { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body ?? {}) });
}
