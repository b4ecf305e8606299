import type { UseInfiniteQueryResult } from "@tanstack/react-query";
import { CircleAlert, Inbox, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { HubError } from "../api/http";
import { plain } from "../format";
import { useWords } from "../words";

/** Our own words, with what is between backticks as code. */
export function Hint({ text }: { text: string }) {
  return text.split("`").map((part, i) => (i % 2 ? <code key={i}>{part}</code> : part));
}

/** With top, the section's title is the page's main heading. */
export function Empty(props: { icon?: LucideIcon; title: string; hint?: string; top?: boolean; children?: ReactNode }) {
  const { icon: Icon = Inbox, title, hint, top, children } = props;
  const Heading = top ? "h1" : "h2";
  return (
    <div className="empty">
      <Icon aria-hidden />
      <Heading>{title}</Heading>
      {hint && (
        <p>
          <Hint text={hint} />
        </p>
      )}
      {children}
    </div>
  );
}

export function Loading() {
  return <p className="loading">{useWords().loading}</p>;
}

/** An error, where it happened. Failing to read is left to the banner while the hub is away. */
export function Problem({ error, reading }: { error: Error | null; reading?: boolean }) {
  const w = useWords();
  const away = error instanceof HubError && (error.status === 0 || error.status === 503);
  if (!error || (away && reading)) return null;
  return (
    <p className="problem" role="alert">
      <CircleAlert aria-hidden />
      <span>{away ? w.unreachable : plain(error.message)}</span>
    </p>
  );
}

/** Says that the page has moved on from what the operator saw, with a button by which they say that they have caught up. */
export function Outdated({ text, confirm, onConfirm }: { text: string; confirm: string; onConfirm: () => void }) {
  return (
    <p className="callout warning outdated" role="status">
      <span>{text}</span>
      <button type="button" onClick={onConfirm}>
        {confirm}
      </button>
    </p>
  );
}

/** Beyond this many characters, laying text out would freeze the page. */
const longestShown = 300_000;

/** A worker's text as it is, which scrolls if it is long. */
export function Output({ text, look = "" }: { text: string; look?: string }) {
  const w = useWords();
  return (
    <>
      <pre className={`output ${look}`} tabIndex={0}>
        {plain(text.slice(0, longestShown))}
      </pre>
      {text.length > longestShown && (
        <p className="callout warning">
          <span>
            <Hint text={w.task.long} />
          </span>
        </p>
      )}
    </>
  );
}

export function PageTitle({ title, hint, children }: { title: string; hint: string; children?: ReactNode }) {
  return (
    <div className="page-title">
      <div>
        <h1>{title}</h1>
        <p>
          <Hint text={hint} />
        </p>
      </div>
      <div className="controls">{children}</div>
    </div>
  );
}

interface SelectProps {
  label: string;
  value: string;
  onChange: (value: string) => void;
  /** A value, or a value and its name. */
  options: (string | [string, string])[];
  /** Shows the label, which is otherwise for screen readers alone. */
  labelled?: boolean;
}

export function Select({ label, value, onChange, options, labelled }: SelectProps) {
  return (
    <label className="field">
      <span className={labelled ? undefined : "unseen"}>{label}</span>
      <select value={value} onChange={(e) => onChange(e.target.value)}>
        {options.map((option) => {
          const [id, name] = typeof option === "string" ? [option, option] : option;
          return (
            <option key={id} value={id}>
              {name}
            </option>
          );
        })}
      </select>
    </label>
  );
}

interface TextBoxProps {
  label: string;
  value: string;
  onChange: (value: string) => void;
  rows?: number;
  labelled?: boolean;
  required?: boolean;
  autoFocus?: boolean;
}

/** Ctrl+Enter submits its form. Enter alone never does, since it also ends a Japanese conversion. */
export function TextBox({ label, value, onChange, rows = 2, labelled, required, autoFocus }: TextBoxProps) {
  return (
    <label className="field">
      <span className={labelled ? undefined : "unseen"}>{label}</span>
      <textarea
        {...{ value, rows, required, autoFocus }}
        placeholder={labelled ? undefined : label}
        onChange={(e) => onChange(e.target.value)}
        onKeyDown={(e) => {
          if (e.key === "Enter" && (e.ctrlKey || e.metaKey) && !e.nativeEvent.isComposing) e.currentTarget.form?.requestSubmit();
        }}
      />
    </label>
  );
}

export function More({ query }: { query: Pick<UseInfiniteQueryResult, "hasNextPage" | "isFetchingNextPage" | "isRefetching" | "fetchNextPage" | "refetch"> }) {
  const w = useWords();
  if (!query.hasNextPage) return null;
  const more = async () => {
    // Fetching a page calls off a refresh that is under way, which an event asked for.
    const { isRefetching } = query;
    await query.fetchNextPage();
    if (isRefetching) await query.refetch();
  };
  return (
    <button className="more" onClick={() => void more()}>
      {query.isFetchingNextPage ? w.loading : w.more}
    </button>
  );
}
