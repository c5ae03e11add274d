import type { Signal } from "@preact/signals";
import type { ComponentChildren, JSX } from "preact";
import { useErrorBoundary } from "preact/hooks";
import type { Selection } from "../run/selection.ts";
import { messageOf } from "../run/words.ts";
import { Approvals } from "./approvals.tsx";
import { Banner } from "./banner.tsx";
import { Composer } from "./composer.tsx";
import { Gate } from "./gate.tsx";
import { later } from "./later.tsx";
import type { ViewProps } from "./props.ts";
import { Transport } from "./transport.tsx";
import { Tree } from "./tree.tsx";

const Transcripts = later(async () => (await import("./transcripts.tsx")).Transcripts);
const Request = later(async () => (await import("./request.tsx")).Request);
const Isolation = later(async () => (await import("./isolation.tsx")).Isolation);
const Timeline = later(async () => (await import("./timeline.tsx")).Timeline);

export interface Tab {
  id: string;
  label: string;
  content: ComponentChildren;
}

interface Props extends ViewProps {
  prompt: Signal<string>;
  heading: ComponentChildren;
  /** Shown over the prompt box. */
  notices?: ComponentChildren;
  /** Shown at the end of the playback controls. */
  actions?: ComponentChildren;
  moreTabs?: Tab[];
}

/** Every view of one run. The site and the custom element are both frames around it. */
export function Viewer({ prompt, heading, notices, actions, moreTabs = [], ...view }: Props): JSX.Element {
  const { run, selection, controls } = view;
  const tabs: Tab[] = [
    { id: "transcripts", label: "Transcripts", content: <Transcripts {...view} /> },
    { id: "request", label: "What the model saw", content: <Request {...view} /> },
    { id: "isolation", label: "Context", content: <Isolation {...view} /> },
    ...moreTabs,
  ];
  return (
    <div class="viewer">
      <div class="stage">
        {heading}
        <Guard>
          <Tree {...view} />
          <Gate {...view} />
          <Approvals {...view} />
        </Guard>
        {notices}
        <Banner text={run.problem} isProblem />
        {controls && <Composer run={run} selection={selection} controls={controls} prompt={prompt} />}
      </div>
      <Tabs tabs={tabs} selection={selection} />
      {run.begun.value && (
        <section class="dock" aria-label="Playback">
          <Transport run={run}>{actions}</Transport>
          <Timeline {...view} />
        </section>
      )}
    </div>
  );
}

function Tabs({ tabs, selection }: { tabs: Tab[]; selection: Selection }): JSX.Element {
  const current = tabs.find((tab) => tab.id === selection.tab.value) ?? (tabs[0] as Tab);
  const onKeyDown = (event: KeyboardEvent): void => {
    const index = tabs.indexOf(current);
    const to = { ArrowLeft: index - 1 + tabs.length, ArrowRight: index + 1, Home: 0, End: tabs.length - 1 }[
      event.key
    ];
    if (to === undefined) return;
    event.preventDefault();
    const button = (event.currentTarget as Element).children[to % tabs.length] as HTMLElement;
    button.focus();
    button.click();
  };
  return (
    <div class="panel">
      <div role="tablist" aria-label="Details" onKeyDown={onKeyDown}>
        {tabs.map((tab) => (
          <button
            key={tab.id}
            type="button"
            role="tab"
            aria-selected={tab === current}
            tabIndex={tab === current ? 0 : -1}
            onClick={() => {
              selection.tab.value = tab.id;
            }}
          >
            {tab.label}
          </button>
        ))}
      </div>
      <div role="tabpanel" aria-label={current.label}>
        <Guard key={current.id}>{current.content}</Guard>
      </div>
    </div>
  );
}

/** Keeps a view that cannot be drawn from taking the rest of the page with it. */
function Guard({ children }: { children: ComponentChildren }): JSX.Element {
  const [error, retry] = useErrorBoundary();
  if (!error) return <>{children}</>;
  return (
    <div class="banner problem">
      <p role="alert">This view could not be drawn: {messageOf(error)}</p>
      <button type="button" onClick={retry}>
        Try again
      </button>
    </div>
  );
}
