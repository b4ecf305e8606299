import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { post } from "../api/http";
import type { Permission } from "../api/schema";
import { span } from "../format";
import { useNow } from "../state";
import { useWords } from "../words";
import { Output, Problem } from "./basics";

/** A request must have been on the page for this long, in milliseconds, or a click was meant for the one before it. */
const readingTime = 1000;

/** What a task asks to be allowed. Give it the request's id as its key, so that nothing carries over to the next. */
export function PermissionRequest({ task, request }: { task: number; request: Permission }) {
  const w = useWords().permission;
  const now = useNow(true);
  const [shownAt] = useState(() => Date.now());
  const [why, setWhy] = useState("");
  const decide = useMutation({
    mutationFn: (allow: boolean) => (allow ? post("/tasks/{id}/allow", { request: request.id }, task) : post("/tasks/{id}/deny", { request: request.id, why }, task)),
  });
  const disabled = !decide.isIdle && !decide.isError;
  return (
    <div className="stack" role="group" aria-label={w.title}>
      <p>
        <strong>{w.asks[request.kind]}</strong> <span className="faint">{w.expires(span(Math.max(Date.parse(request.expires_at) - now, 0)))}</span>
      </p>
      <Output text={request.subject} />
      <div className="controls">
        <button className="primary" disabled={disabled || now - shownAt < readingTime} onClick={() => decide.mutate(true)}>
          {w.allow}
        </button>
        <button className="wary" disabled={disabled} onClick={() => decide.mutate(false)}>
          {w.deny}
        </button>
        <input aria-label={w.why} placeholder={w.why} value={why} onChange={(e) => setWhy(e.target.value)} />
      </div>
      <p className="faint">
        {w.forGood} <code>{request.grant}</code>
      </p>
      <Problem error={decide.error} />
    </div>
  );
}
