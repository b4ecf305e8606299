import { useEffect, useState } from "react";
import { queries } from "./queries";
import type { Event } from "./schema";
import { sessionToken } from "./session";

/** The least time between two refreshes, however many events come. */
const spacing = 150;

/** A part of the page could not be fetched. A browser does not try that again until the page is reloaded. */
let lostScript = false;
addEventListener("vite:preloadError", () => (lostScript = true));

function keysOf(event: Event): (string | number)[][] {
  const keys: (string | number)[][] = event.task_id ? [["task", event.task_id]] : [];
  if (event.message_id || event.type === "task.released" || event.type === "board.withdrawn") keys.push(["board"]);
  if (event.task_id || event.type.startsWith("worker.")) keys.push(["tasks"]);
  if (event.type === "nodes.changed") keys.push(["tasks"], ["task"], ["choices"]);
  // A change of state can change why another task is held.
  if (event.type.startsWith("task.") && event.type !== "task.step") keys.push(["task"]);
  if (event.type !== "task.step") keys.push(["audit"], ["report"]);
  return keys;
}

/** Refreshes what events have touched, one round at a time, so that no answer older than an event stands. */
function refresher() {
  const due = new Map<string, (string | number)[]>();
  let busy = false;
  return async (keys: (string | number)[][]) => {
    for (const key of keys) due.set(key.join(), key);
    if (busy) return;
    for (busy = true; due.size > 0; ) {
      const round = [...due.values()].filter((key) => key.length === 1 || !due.has(String(key[0])));
      due.clear();
      const refresh = async (queryKey: (string | number)[]) => {
        // A first fetch that is under way is not restarted, and may have begun before the event.
        const loading = queries.getQueryCache().findAll({ queryKey, fetchStatus: "fetching" }).length > 0;
        await queries.invalidateQueries({ queryKey }, { cancelRefetch: false });
        if (loading) due.set(queryKey.join(), queryKey);
      };
      await Promise.all([...round.map(refresh), new Promise((resolve) => setTimeout(resolve, spacing))]);
    }
    busy = false;
  };
}

/** Follows the hub's events from a sequence number on, and reports whether it is connected. */
export function useLive(from: number): boolean {
  const [first] = useState(from);
  const [connected, setConnected] = useState(true);
  useEffect(() => {
    const refresh = refresher();
    let [seq, failures, timer] = [first, 0, 0];
    let socket: WebSocket;
    const connect = () => {
      // A WebSocket takes no headers, and an address is no place for a secret, so that goes as a subprotocol.
      socket = new WebSocket(`ws://${location.host}/api/v1/events?after=${seq}`, ["oyakata", sessionToken()].filter(Boolean));
      socket.onopen = () => {
        if (lostScript) location.reload();
        if (failures > 0) void queries.invalidateQueries(); // what failed meanwhile, and a reloaded configuration
        failures = 0;
        setConnected(true);
      };
      socket.onmessage = (frame: MessageEvent<string>) => {
        const event = JSON.parse(frame.data) as Event;
        seq = event.seq;
        void refresh(keysOf(event));
      };
      socket.onclose = () => {
        setConnected(false);
        timer = setTimeout(connect, Math.min(250 * 2 ** failures++, 2000));
      };
    };
    connect();
    return () => {
      clearTimeout(timer);
      socket.onclose = null;
      socket.close();
    };
  }, [first]);
  return connected;
}
