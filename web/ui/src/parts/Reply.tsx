import { useMutation } from "@tanstack/react-query";
import { post } from "../api/http";
import type { Reply as Sent, Task } from "../api/schema";
import { useReplyDraft } from "../seen";
import { useWords } from "../words";
import { Outdated, Problem, TextBox } from "./basics";
import { replyState } from "./marks";

export function Reply({ task, rows }: { task: Task; rows?: number }) {
  const w = useWords();
  const draft = useReplyDraft(task);
  const reply = useMutation({ mutationFn: (sent: Sent) => post("/tasks/{id}/reply", sent, task.id), onSuccess: (_, sent) => draft.spend(sent.text) });
  const state = replyState(task);
  const retarget = () => {
    draft.retarget();
    reply.reset();
  };
  return (
    <form
      className="reply"
      onSubmit={(e) => {
        e.preventDefault();
        if (!reply.isPending) reply.mutate({ ...draft.target, text: draft.text });
      }}
    >
      <TextBox label={w.actions.replies[state === "waiting" || state === "running" || state === "queued" ? state : "ended"]} value={draft.text} onChange={draft.write} rows={rows} required />
      <button className={state === "waiting" ? "primary" : undefined} title={w.actions.sendHint} aria-busy={reply.isPending}>
        {w.actions.send}
      </button>
      {draft.outdated && !reply.isPending && <Outdated text={w.outdated.reply} confirm={state === "waiting" ? w.outdated.useAsAnswer : w.outdated.useAsReply} onConfirm={retarget} />}
      <Problem error={reply.error} />
    </form>
  );
}
