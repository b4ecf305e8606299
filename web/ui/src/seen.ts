/** What the operator has seen of a task. A reply or an accept carries it, and the hub refuses one that is stale. */
import type { Acceptance, Reply, Task } from "./api/schema";
import { hasEnded, replyState } from "./parts/marks";
import { useDraft, useMessageDraft } from "./state";

type Target = Omit<Reply, "text">;

/** A correction names no attempt, since it still applies to a run that has been started again. */
const targetOf = (task: Task): Target => ({ state: replyState(task), question_id: task.question_id, attempt: hasEnded(task) ? task.attempts : undefined });

/** The text of a reply, which stays tied to the task as it was at the first key, however the page changes under it. */
export function useReplyDraft(task: Task) {
  const [text, setText, spend] = useMessageDraft(`reply.text.${task.trace_id}`);
  const [stored, store] = useDraft(`reply.target.${task.trace_id}`);
  const present = targetOf(task);
  const target = text && stored ? (JSON.parse(stored) as Target) : present;
  const retarget = () => store(JSON.stringify(present));
  const write = (typed: string) => {
    if (!text) retarget();
    setText(typed);
  };
  // An answer has a question, a follow-up has an attempt, and a correction has neither.
  const outdated = target.question_id !== present.question_id || target.attempt !== present.attempt;
  return { text, target, outdated, write, retarget, spend };
}

/** The changes that the operator last opened in this tab, if any. A diff that refreshes by itself does not count. */
export function useSeenChanges(task: Task) {
  const [stored, store] = useDraft(`changes.${task.trace_id}`);
  const seen = stored ? (JSON.parse(stored) as Acceptance) : undefined;
  return [seen, (changes: Acceptance) => store(JSON.stringify(changes))] as const;
}
