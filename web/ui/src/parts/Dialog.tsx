import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useEffect, useEffectEvent, useId, useRef } from "react";
import { flushSync } from "react-dom";
import { useWords } from "../words";
import { Problem } from "./basics";

interface Props {
  title: string;
  confirm: string;
  danger?: boolean;
  act: () => Promise<unknown>;
  onClose: () => void;
  children: ReactNode;
}

/** A modal form. It closes once act succeeds, and otherwise stays open with the error. */
export function Dialog({ title, confirm, danger, act, onClose, children }: Props) {
  const w = useWords();
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  // The close event comes a frame late: were the owner told only then, a click to open it again would be lost.
  const close = () => {
    dialog.current?.close();
    flushSync(onClose);
  };
  const action = useMutation({ mutationFn: act });
  useEffect(() => {
    if (dialog.current?.open) return;
    dialog.current?.showModal();
    dialog.current?.querySelector<HTMLElement>("textarea[required]")?.focus();
  }, []);
  // A dialog closes when the page that it was opened on is left.
  const leave = useEffectEvent(close);
  useEffect(() => {
    addEventListener("popstate", leave);
    return () => removeEventListener("popstate", leave);
  }, []);
  return (
    <dialog ref={dialog} aria-labelledby={heading} onCancel={close} onClose={onClose}>
      <form
        onSubmit={(e) => {
          e.preventDefault();
          if (!action.isPending) action.mutate(undefined, { onSuccess: close });
        }}
      >
        <h2 id={heading}>{title}</h2>
        {children}
        <footer>
          <Problem error={action.error} />
          <div className="controls end">
            <button type="button" onClick={close}>
              {w.back}
            </button>
            <button className={danger ? "danger" : "primary"} aria-busy={action.isPending}>
              {confirm}
            </button>
          </div>
        </footer>
      </form>
    </dialog>
  );
}
