import { useQuery } from "@tanstack/react-query";
import { get } from "../api/http";
import { plain } from "../format";
import { PageTitle } from "../parts/basics";
import { hasEnded } from "../parts/marks";
import { Composer, Messages, StandingCautions } from "../parts/Messages";
import { usePreference } from "../state";
import { useWords } from "../words";

export function Board() {
  const w = useWords();
  const [files, setFiles] = usePreference("files");
  const tasks = useQuery({ queryKey: ["tasks", "open"], queryFn: () => get("/tasks", { latest: 1, limit: 100, brief: true }) }).data?.tasks ?? [];
  const recipients = tasks.filter((task) => !hasEnded(task)).map((task): [string, string] => [String(task.id), `#${task.id} ${plain(task.title).slice(0, 30)}`]);
  return (
    <>
      <PageTitle title={w.nav.board} hint={w.board.hint}>
        <label className="check">
          <input type="checkbox" checked={!!files} onChange={(e) => setFiles(e.target.checked ? "shown" : "")} />
          {w.board.showFiles}
        </label>
      </PageTitle>
      <Composer name="board" recipients={[["all", w.board.parties.all], ["master", w.board.parties.master], ...recipients]} />
      <StandingCautions />
      <Messages files={!!files} />
    </>
  );
}
