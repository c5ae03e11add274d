import { useState, useSyncExternalStore } from "react";
import type { Approval, Decision, Session } from "ripieno";
import { AgentPane } from "./agent-pane.tsx";
import { type Desk, Report } from "./desk.ts";

export function App({ desk }: { desk: Desk }) {
  const { session } = desk;
  const { run, agents, approvals } = useSyncExternalStore(session.on, session.state);
  const pinned = useSyncExternalStore(desk.pinned.subscribe, desk.pinned.get);
  const problem = useSyncExternalStore(desk.problem.subscribe, desk.problem.get);
  const [question, setQuestion] = useState("Where should an offline notes app keep its data?");
  const isRunning = run?.finished === false;
  const report = Report.safeParse(run?.output).data;
  const failure = problem ?? (run?.error?.code === "interrupted" ? "Stopped." : run?.error?.message);

  return (
    <>
      <header>
        <h1>Research desk</h1>
        {desk.isScripted && <p className="badge">Scripted model: any question gets the same answer</p>}
      </header>
      {pinned && <p className="pinned">Pinned: {pinned}</p>}

      <form action={() => desk.ask(question)}>
        <input
          aria-label="Question"
          required
          value={question}
          onChange={(event) => setQuestion(event.target.value)}
        />
        <button type="submit" className="primary" disabled={isRunning}>
          Research
        </button>
        <button type="button" disabled={!isRunning} onClick={session.stop}>
          Stop
        </button>
        <button type="button" disabled={!run} onClick={desk.startOver}>
          Start over
        </button>
      </form>

      {failure && <p role="alert">{failure}</p>}
      {approvals.map((approval) => (
        <ApprovalCard key={approval.id} session={session} approval={approval} />
      ))}
      {report && (
        <section className="report" aria-label="Report">
          <h2>{report.advice}</h2>
          <dl>
            {report.findings.map(({ topic, finding }) => (
              <div key={topic}>
                <dt>{topic}</dt>
                <dd>{finding}</dd>
              </div>
            ))}
          </dl>
        </section>
      )}
      <div className="panes">
        {run && agents.map((agent) => <AgentPane key={agent.id} desk={desk} agent={agent} />)}
      </div>
    </>
  );
}

function ApprovalCard({ session, approval }: { session: Session; approval: Approval }) {
  const decide = (decision: Decision) =>
    session.submit({ type: "exec_approval", id: approval.id, decision }, approval.agent);
  return (
    <section className="approval" aria-label="Approval">
      <p>
        <b>{approval.agent}</b> asks to run <b>{approval.tool}</b>
        <code>{JSON.stringify(approval.arguments)}</code>
      </p>
      <button type="button" className="primary" onClick={() => decide("approved")}>
        Allow
      </button>
      <button type="button" onClick={() => decide("denied")}>
        Deny
      </button>
    </section>
  );
}
