import { useInfiniteQuery, useMutation, useQuery } from "@tanstack/react-query";
import { ArrowRight, LockKeyhole, MessagesSquare } from "lucide-react";
import { WindowVirtualizer } from "virtua";
import { Link } from "wouter";
import { get, post } from "../api/http";
import type { Message, Post } from "../api/schema";
import { plain, when } from "../format";
import { useDraft, useMessageDraft } from "../state";
import { named, useWords } from "../words";
import { Empty, Loading, More, Problem, Select, TextBox } from "./basics";

const postable = ["note", "instruction", "caution"] as const;

/** The board, or one task's part of it, newest first. */
export function Messages({ taskID = 0, files = true }: { taskID?: number; files?: boolean }) {
  const w = useWords();
  const query = useInfiniteQuery({
    queryKey: ["board", taskID, files],
    queryFn: ({ pageParam }) => get("/board", { task_id: taskID, before: pageParam, no_files: !files }),
    initialPageParam: Number.MAX_SAFE_INTEGER,
    getNextPageParam: (page) => (page.more ? page.messages[0]?.id : undefined),
  });
  const messages = query.data?.pages.flatMap((page) => page.messages.toReversed());
  return (
    <>
      <Problem error={query.error} reading />
      <div className="card">
        {!messages && !query.error && <Loading />}
        {messages?.length === 0 && !query.hasNextPage && <Empty icon={MessagesSquare} title={w.board.empty} hint={w.board.emptyHint} />}
        <WindowVirtualizer data={messages ?? []}>{(message) => <Entry key={message.id} message={message} />}</WindowVirtualizer>
        <More query={query} />
      </div>
    </>
  );
}

/** The cautions that every later worker is told, however far down the board they are. */
export function StandingCautions() {
  const w = useWords().board;
  const { data } = useQuery({ queryKey: ["board", "cautions"], queryFn: () => get("/board", { kind: "caution", before: Number.MAX_SAFE_INTEGER }) });
  const cautions = data?.messages.filter((message) => message.to === "all") ?? [];
  if (cautions.length === 0) return null;
  return (
    <section className="card cautions" aria-label={w.standing}>
      <header className="card-title">
        <h2>{w.standing}</h2>
      </header>
      {cautions.toReversed().map((message) => (
        <Entry key={message.id} message={message} />
      ))}
    </section>
  );
}

function Party({ name }: { name: string }) {
  const w = useWords();
  return /^\d+$/.test(name) ? <Link href={`/tasks/${name}`}>{w.task.name(Number(name))}</Link> : <span>{named(w.board.parties, name)}</span>;
}

function Entry({ message }: { message: Message }) {
  const w = useWords();
  const withdraw = useMutation({ mutationFn: () => post("/board/{id}/withdraw", undefined, message.id) });
  const tones: Partial<Record<string, string>> = { question: "waiting", caution: "needs_review", instruction: "running", follow_up: "running", answer: "done" };
  return (
    <article className="message">
      <header>
        <span className={`pill ${tones[message.kind] ?? "queued"}`}>{named(w.board.kinds, message.kind)}</span>
        <strong>
          <Party name={String(message.from_task ?? message.from)} />
        </strong>
        <ArrowRight role="img" aria-label={w.board.to} />
        <Party name={message.to} />
        {message.withheld_for && <LockKeyhole className="state release" role="img" aria-label={w.withheld} />}
        <time dateTime={message.time}>{when(message.time, w.locale)}</time>
        {message.kind === "caution" && (
          <button className="quiet small" aria-busy={withdraw.isPending} onClick={() => withdraw.isPending || withdraw.mutate()}>
            {w.board.withdraw}
          </button>
        )}
      </header>
      <p className={message.kind === "files" ? "mono faint" : undefined}>{plain(message.text)}</p>
      <Problem error={withdraw.error} />
    </article>
  );
}

/** Posts to one of the recipients, each a value and its name. */
export function Composer({ name, recipients }: { name: string; recipients: [string, string][] }) {
  const w = useWords();
  const [text, setText, removeSent] = useMessageDraft(`${name}.text`);
  const [kind, setKind] = useDraft(`${name}.kind`);
  const [chosen, setTo] = useDraft(`${name}.to`);
  // One that has since ended stays chosen, so that its message never goes to everyone instead.
  const to = chosen || (recipients[0]?.[0] ?? "all");
  const options = recipients.some(([id]) => id === to) ? recipients : [...recipients, w.task.name(Number(to))].map((r): [string, string] => (typeof r === "string" ? [to, r] : r));
  const send = useMutation({ mutationFn: (sent: string) => post("/board", { text: sent, kind: kind as Post["kind"], to }), onSuccess: (_, sent) => removeSent(sent) });
  return (
    <form
      className="card composer"
      onSubmit={(e) => {
        e.preventDefault();
        if (!send.isPending) send.mutate(text);
      }}
    >
      <TextBox label={w.board.message} value={text} onChange={setText} required />
      <div className="controls end">
        <Select label={w.board.kind} value={kind || "note"} onChange={setKind} options={postable.map((k) => [k, w.board.kinds[k]])} />
        {options.length > 1 && <Select label={w.board.to} value={to} onChange={setTo} options={options} />}
        <button className="primary" title={w.actions.sendHint} aria-busy={send.isPending}>
          {w.board.post}
        </button>
      </div>
      <Problem error={send.error} />
    </form>
  );
}
