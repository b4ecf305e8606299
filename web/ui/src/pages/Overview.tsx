import { Hammer, Search, SearchX } from "lucide-react";
import { useState } from "react";
import { WindowVirtualizer } from "virtua";
import { useSearchParams } from "wouter";
import { type Filter, type Group, useChoices, useGroup } from "../api/queries";
import type { Status, Task } from "../api/schema";
import { Empty, Loading, More, Problem, Select } from "../parts/basics";
import { NewTask, optionLabel } from "../parts/Delegate";
import { TaskRow } from "../parts/TaskRow";
import { Holds } from "../parts/Holds";
import { Nodes } from "../parts/Nodes";
import { Vitals } from "../parts/Vitals";
import { useWords } from "../words";

const groups = ["attention", "running", "queued", "finished"] as const;

/** A list longer than this draws only what is on the screen. Shorter ones keep every row reachable by Tab. */
const longList = 100;
/** The height of a finished task's row, in pixels. With a close guess, Back returns to the same row of a long list. */
const rowHeight = 43;

export function Overview({ status }: { status: Status }) {
  const w = useWords();
  const choices = useChoices().data;
  const [address, setAddress] = useSearchParams();
  const value = (name: string) => address.get(name) ?? "";
  const set = (name: string) => (chosen: string) =>
    setAddress((old) => Object.entries({ ...Object.fromEntries(old), [name]: chosen }).filter(([, v]) => v), { replace: true });
  const filter: Filter = { search: value("search"), worker: value("worker"), class: value("class") };
  const lists = {
    attention: useGroup("attention", filter, 25),
    running: useGroup("running", filter, 25),
    queued: useGroup("queued", filter, 10),
    finished: useGroup("finished", filter, 30),
  };
  // A worker that waits for an answer comes first, however many tasks have failed since it asked.
  const asking = useGroup("attention", { ...filter, state: "waiting" }, 100).data?.pages[0]?.tasks;
  const shown = groups.filter((group) => [group, ""].includes(value("group")) && lists[group].data?.pages[0]?.total);
  const loading = groups.some((group) => lists[group].isPending);
  const error = groups.map((group) => lists[group].error).find(Boolean) ?? null;
  const none = Object.values(status.counts).every((n) => n === 0);

  return (
    <>
      <h1 className="unseen">{w.nav.overview}</h1>
      <Vitals status={status} />
      <Holds holds={status.holds} />
      <Nodes status={status} />
      {!none && (
        <div className="filters" role="search">
          <SearchBox value={value("search")} onChange={set("search")} />
          <Select label={w.task.state} value={value("group")} onChange={set("group")} options={[["", w.overview.anyGroup], ...groups.map((g): [string, string] => [g, w.groups[g]])]} />
          <Select label={w.form.worker} value={value("worker")} onChange={set("worker")} options={[["", w.overview.anyWorker], ...(choices?.workers.flatMap((x) => (x.problem && x.name !== filter.worker ? [] : x.name)) ?? [])]} />
          {!!choices?.classes.length && <Select label={optionLabel(w, "class")} value={value("class")} onChange={set("class")} options={[["", w.overview.anyClass], ...choices.classes]} />}
        </div>
      )}
      <Problem error={error} reading />
      {loading ? <Loading /> : shown.map((group) => <Section key={group} group={group} list={lists[group]} first={group === "attention" ? asking : undefined} />)}
      {!loading && !error && shown.length === 0 && (
        <div className="card">
          {none ? (
            <Empty icon={Hammer} title={w.overview.empty} hint={w.overview.emptyHint}>
              <NewTask />
              <code>oyakata delegate -w shell &apos;echo hello&apos;</code>
            </Empty>
          ) : (
            <Empty icon={SearchX} title={w.overview.noMatch}>
              <button onClick={() => setAddress({})}>{w.overview.clear}</button>
            </Empty>
          )}
        </div>
      )}
    </>
  );
}

/** Keeps its own text, and searches only for what a Japanese conversion has settled on. */
function SearchBox({ value, onChange }: { value: string; onChange: (value: string) => void }) {
  const w = useWords().overview;
  const [typed, setTyped] = useState(value);
  const [seen, setSeen] = useState(value);
  if (seen !== value) {
    // The address has changed, perhaps by Back or a link.
    setSeen(value);
    if (typed.trim() !== value) setTyped(value);
  }
  return (
    <label className="search">
      <Search aria-hidden />
      <input
        type="search"
        aria-label={w.search}
        placeholder={w.search}
        maxLength={60}
        value={typed}
        onChange={(e) => {
          setTyped(e.target.value);
          if (!(e.nativeEvent as InputEvent).isComposing) onChange(e.target.value.trim());
        }}
        onCompositionEnd={(e) => onChange(e.currentTarget.value.trim())}
      />
    </label>
  );
}

function Section({ group, list, first = [] }: { group: Group; list: ReturnType<typeof useGroup>; first?: Task[] }) {
  const w = useWords();
  const listed = list.data?.pages.flatMap((page) => page.tasks) ?? [];
  const tasks = [...first, ...listed.filter((task) => !first.some(({ id }) => id === task.id))];
  const row = (task: Task) => <TaskRow key={task.id} task={task} />;
  return (
    <section className={`card group-${group}`} aria-label={w.groups[group]} tabIndex={-1}>
      <header className="card-title">
        <h2>{w.groups[group]}</h2>
        <span className={group === "attention" ? "count urgent" : "count"}>{list.data?.pages[0]?.total?.toLocaleString(w.locale)}</span>
      </header>
      <div role="list">{tasks.length > longList ? <WindowVirtualizer data={tasks} itemSize={rowHeight}>{row}</WindowVirtualizer> : tasks.map(row)}</div>
      <More query={list} />
    </section>
  );
}
