import { keepPreviousData, useInfiniteQuery, useMutation } from "@tanstack/react-query";
import { ShieldCheck } from "lucide-react";
import { Link, useSearchParams } from "wouter";
import { get } from "../api/http";
import { useChoices } from "../api/queries";
import type { AuditRow } from "../api/schema";
import { plain, when } from "../format";
import { Empty, Loading, More, PageTitle, Problem, Select } from "../parts/basics";
import { optionLabel } from "../parts/Delegate";
import { WorkerChip } from "../parts/marks";
import { named, useWords, type Words } from "../words";

const tones: Partial<Record<string, string>> = { refusal: "needs_review", withheld_read: "release", release: "waiting", merge: "accept", undo: "accept", delegate: "running" };

export function Audit() {
  const w = useWords();
  const classes = useChoices().data?.classes ?? [];
  const [address, setAddress] = useSearchParams();
  const filter = { action: address.get("action") ?? "", class: address.get("class") ?? "" };
  const setFilter = (chosen: typeof filter) => setAddress(Object.entries(chosen).filter(([, value]) => value), { replace: true });
  const query = useInfiniteQuery({
    queryKey: ["audit", filter],
    queryFn: ({ pageParam }) => get("/audit", { ...filter, before: pageParam, limit: 100 }),
    initialPageParam: 0,
    getNextPageParam: (page) => page.before,
    placeholderData: keepPreviousData,
    refetchInterval: 5000, // a withheld read makes a row, but no event
  });
  const verify = useMutation({ mutationFn: () => get("/audit/verify"), meta: { reads: true } });
  const rows = query.data?.pages.flatMap((page) => page.rows);

  return (
    <>
      <PageTitle title={w.nav.audit} hint={w.audit.hint}>
        <Select label={w.audit.columns.action} value={filter.action} onChange={(action) => setFilter({ ...filter, action })} options={[["", w.audit.anyAction], ...Object.entries(w.audit.actions)]} />
        {classes.length > 0 && <Select label={optionLabel(w, "class")} value={filter.class} onChange={(name) => setFilter({ ...filter, class: name })} options={[["", w.overview.anyClass], ...classes]} />}
        <button onClick={() => verify.mutate()} aria-busy={verify.isPending}>
          <ShieldCheck aria-hidden />
          {w.audit.verify}
        </button>
      </PageTitle>
      <Problem error={verify.error} />
      <Problem error={query.error} reading />
      {verify.data && (
        <pre className={verify.data.ok ? "callout done" : "callout needs_review"} role="status">
          {verify.data.ok ? `${w.audit.intact(verify.data.rows)}\n${verify.data.head}` : [w.audit.damaged, ...verify.data.problems].join("\n")}
        </pre>
      )}
      <div className="card">
        {!rows && !query.error && <Loading />}
        {rows?.length === 0 && <Empty title={w.audit.empty} />}
        {!!rows?.length && (
          <div className="scrolls" tabIndex={0}>
            <table className="rows audit">
              <thead>
                <tr>
                  {Object.values(w.audit.columns).map((name) => (
                    <th key={name}>{name}</th>
                  ))}
                </tr>
              </thead>
              <tbody>
                {rows.map((row) => (
                  <Row key={row.seq} row={row} />
                ))}
              </tbody>
            </table>
          </div>
        )}
        <More query={query} />
      </div>
    </>
  );
}

function Row({ row }: { row: AuditRow }) {
  const w = useWords();
  return (
    <tr>
      <td className="figure">{row.seq}</td>
      <td className="figure">{when(row.time, w.locale)}</td>
      <td>
        <span className={`pill ${tones[row.action] ?? "queued"}`}>{named(w.audit.actions, row.action)}</span>
      </td>
      <td>{nameOf(row.who, w)}</td>
      <td>{row.task_id > 0 && <Link href={`/tasks/${row.task_id}`}>#{row.task_id}</Link>}</td>
      <td>{row.class}</td>
      <td>{row.worker && <WorkerChip worker={row.worker} locality={row.locality} />}</td>
      <td className="detail">
        {plain(row.detail || named(w.audit.rules, row.rule))}
        <span className="faint">{plain([row.model, row.endpoint, row.prompt_hash && `sha256 ${row.prompt_hash.slice(0, 12)}`].filter(Boolean).join(" · "))}</span>
      </td>
    </tr>
  );
}

/** Names who acted, whom the hub gives as "operator", "master (cloud)" or "task 7 (local)". */
function nameOf(who: string, w: Words): string {
  const [, role = who, task, locality] = /^(\w+)(?: (\d+))?(?: \((\w+)\))?$/.exec(who) ?? [];
  const name = task ? w.task.name(Number(task)) : named(w.audit.roles, role);
  return locality ? `${name} (${named(w.localities, locality)})` : name;
}
