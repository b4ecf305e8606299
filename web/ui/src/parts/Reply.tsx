import { useMutation } from "@tanstack/react-query";
import { post } from "../api/http";
import type { Task } from "../api/schema";
import { useMessageDraft } from "../state";
import { useWords } from "../words";
import { Problem, TextBox } from "./basics";

export function Reply({ task, rows }: { task: Task; rows?: number }) {
  const w = useWords();
  const [text, setText, spend] = useMessageDraft(`reply.${task.trace_id}`);
  const reply = useMutation({ mutationFn: (sent: string) => post("/tasks/{id}/reply", { text: sent }, task.id), onSuccess: (_, sent) => spend(sent) });
  const { state } = task;
  return (
    <form
      className="reply"
      onSubmit={(e) => {
        e.preventDefault();
        if (!reply.isPending) reply.mutate(text);
      }}
    >
      <TextBox label={w.actions.replies[state === "waiting" || state === "running" || state === "queued" ? state : "ended"]} value={text} onChange={setText} rows={rows} required />
      <button className={state === "waiting" ? "primary" : undefined} title={w.actions.sendHint} aria-busy={reply.isPending}>
        {w.actions.send}
      </button>
      <Problem error={reply.error} />
    </form>
  );
}
