import { keepPreviousData, MutationCache, QueryClient, useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { abandonCalls, get, HubError } from "./http";
import type { Task } from "./schema";

/**
 * Nothing goes stale by time. A query's key begins with what it follows, which live.ts refreshes:
 * "tasks", "board", "audit", "report", "choices", or "task" and an id.
 */
export const queries: QueryClient = new QueryClient({
  defaultOptions: { queries: { retry: false, networkMode: "always", refetchOnWindowFocus: false }, mutations: { networkMode: "always" } },
  mutationCache: new MutationCache({
    onSuccess: (_answer, _input, _result, mutation) => void (mutation.meta?.reads || queries.invalidateQueries()),
    // The page is behind, perhaps by something that makes no event, such as an edit in a worktree.
    onError: (error) => void (error instanceof HubError && error.stale && queries.invalidateQueries()),
  }),
});

/** A hub that does not give its status within this many milliseconds is frozen, though its connections stay open. */
const patience = 10_000;

let tasksOnBoard = 0;

async function readStatus() {
  const timer = setTimeout(abandonCalls, patience);
  const status = await get("/status").finally(() => clearTimeout(timer));
  // Removing old tasks makes no event.
  const all = Object.values(status.counts).reduce((sum, n) => sum + n, 0);
  if (all < tasksOnBoard) void queries.invalidateQueries({ predicate: ({ queryKey }) => queryKey[1] !== "status" });
  tasksOnBoard = all;
  return status;
}

/** The master's activity and midnight make no event, so this one is also asked for now and then. */
export const useStatus = () => useQuery({ queryKey: ["tasks", "status"], queryFn: readStatus, refetchInterval: 5000 });

export const useChoices = () => useQuery({ queryKey: ["choices"], queryFn: () => get("/choices") });

/** A task that works without printing makes no event, so running tasks are read again this often, in milliseconds. */
const activityInterval = 20_000;

/** A task without its long texts, which follows every step. */
export const useTask = (id: number) =>
  useQuery({
    queryKey: ["task", id],
    queryFn: async () => (await get("/tasks", { ids: String(id), brief: true })).tasks[0]!,
    refetchInterval: ({ state }) => state.data?.state === "running" && activityInterval,
  });

/** A task with its prompt and its result, which may be megabytes, and so is read again only when it moves on. */
export const useWholeTask = ({ id, state, attempts, released, to_release }: Task) =>
  useQuery({ queryKey: ["whole", id, state, attempts, released, to_release], queryFn: () => get("/tasks/{id}", { id }), placeholderData: keepPreviousData, gcTime: 10_000 });

/** How much of a patch is fetched, in bytes. */
export const patchSize = 4 << 20;

/** What a release would let out. It is read once for each dialog, and never changes under the operator. */
export const useToRelease = (id: number) =>
  useQuery({
    queryKey: ["release", id],
    queryFn: async () => {
      // The patch comes first, so that its hash is stale if anything changes between the two.
      const changes = await get("/tasks/{id}/diff", { id, size: patchSize });
      return { changes, whole: await get("/tasks/{id}", { id }) };
    },
    staleTime: "static",
    gcTime: 0,
  });

export type Group = "attention" | "running" | "queued" | "finished";

export interface Filter {
  search?: string;
  worker?: string;
  class?: string;
  state?: string;
}

export function useGroup(group: Group, filter: Filter, limit: number) {
  return useInfiniteQuery({
    queryKey: ["tasks", group, filter, limit],
    queryFn: ({ pageParam }) => get("/tasks", { group, ...filter, limit, before: pageParam, brief: true }),
    initialPageParam: 0,
    getNextPageParam: (page) => page.before,
    refetchInterval: group === "running" && activityInterval,
    placeholderData: keepPreviousData,
  });
}
