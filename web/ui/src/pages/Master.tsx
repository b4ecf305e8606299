import { useStatus } from "../api/queries";
import { PageTitle } from "../parts/basics";
import { Log } from "../parts/Log";
import { named, useWords } from "../words";

export function Master() {
  const w = useWords();
  const master = useStatus().data?.master;
  return (
    <>
      <PageTitle title={w.nav.master} hint={w.log.masterHint}>
        <span className={master?.running ? "pill running" : "pill queued"}>{master?.running ? named(w.overview.activities, master.activity ?? "") : w.overview.noMaster}</span>
      </PageTitle>
      <Log id={0} live={!!master?.running} />
    </>
  );
}
