import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Item, RecordedRequest } from "ripieno";
import { lastIndexUpTo } from "../run/sorted.ts";
import { amount, clip, estimateTokens, plural, ROOT } from "../run/words.ts";
import { Fold, Images, KIND_NAMES, type Origin, originOf } from "./entries.tsx";
import { IconButton } from "./icon.tsx";
import type { ViewProps } from "./props.ts";
import { Verbatim } from "./verbatim.tsx";
import { VirtualList } from "./virtual-list.tsx";

const ORIGINS: Record<Origin, string> = {
  instructions: "Instructions",
  inherited: "Inherited",
  task: "Task",
  own: "Own work",
  reports: "Reports",
};

interface Block {
  origin: Origin;
  title: string;
  text: string;
  item?: Item;
}

function blocksOf({ profile, items, inherited }: RecordedRequest): Block[] {
  const blocks: Block[] = [{ origin: "instructions", title: "System prompt", text: profile.instructions }];
  if (profile.tools.length > 0) {
    const text = profile.tools.map(
      (tool) => `${tool.name}: ${tool.description}\n${JSON.stringify(tool.parameters)}`,
    );
    blocks.push({
      origin: "instructions",
      title: plural(profile.tools.length, "tool"),
      text: text.join("\n\n"),
    });
  }
  const tools = new Map<string | undefined, string | undefined>();
  items.forEach((item, index) => {
    if (item.type === "tool_call") tools.set(item.callId, item.name);
    const tool = item.callId === undefined ? undefined : tools.get(item.callId);
    const title = tool ? `${KIND_NAMES[item.type]} of ${tool}` : KIND_NAMES[item.type];
    blocks.push({
      origin: index < inherited ? "inherited" : originOf(item, tool),
      title,
      text: item.text,
      item,
    });
  });
  return blocks;
}

/** The selected agent's last request before the cursor, exactly as it was sent. */
export function Request({ run, selection }: ViewProps): JSX.Element {
  const [raw, setRaw] = useState(false);
  const { agents, seq } = run.state.value;
  const path = agents.some((agent) => agent.path === selection.agent.value) ? selection.agent.value : ROOT;
  const name = run.score.nameOf(path);
  const { requests } = run.score.lane(path);
  const index = lastIndexUpTo(requests, seq, (event) => event.seq);
  const started = requests[index];
  const request = useMemo(() => started && run.replay.request(started.seq), [run, started]);
  const blocks = useMemo(() => (request ? blocksOf(request) : []), [request]);
  const body = useMemo(() => (raw && request ? JSON.stringify(request.body, null, 2) : ""), [raw, request]);
  const go = (to: number): void => run.player.seek(requests[to]?.seq ?? seq);
  const shares = Object.entries(ORIGINS).map(([origin, label]) => {
    const tokens = blocks.reduce(
      (sum, block) => sum + (block.origin === origin ? estimateTokens(block.text) : 0),
      0,
    );
    return { origin, label, tokens };
  });

  return (
    <div class="sheet">
      <div class="sheet-head">
        <h2>
          <span class="name">{name}</span>
          {started ? `, request ${index + 1} of ${requests.length}` : " has sent no request yet"}
        </h2>
        <IconButton icon="back" label="Previous request" disabled={index < 1} onClick={() => go(index - 1)} />
        <IconButton
          icon="forward"
          label="Next request"
          disabled={index + 1 >= requests.length}
          onClick={() => go(index + 1)}
        />
        <label class="check">
          <input type="checkbox" checked={raw} onChange={() => setRaw(!raw)} /> HTTP body
        </label>
      </div>
      {request && (
        <div class="sheet-figure">
          <div class="stack" aria-hidden="true">
            {shares.map(
              ({ origin, tokens }) =>
                tokens > 0 && <i key={origin} class={`from-${origin}`} style={{ flexGrow: tokens }} />,
            )}
          </div>
          <ul class="legend" aria-label="Estimated tokens by origin">
            {shares.map(({ origin, label, tokens }) => (
              <li key={origin} class={`from-${origin}`}>
                {label} <b>{amount(tokens, true)}</b>
              </li>
            ))}
          </ul>
        </div>
      )}
      {body ? (
        <VirtualList
          key="body"
          label="HTTP body"
          rows={[body]}
          rowHeight={400}
          render={(text) => <Verbatim text={text} />}
        />
      ) : (
        <VirtualList
          key={path}
          label="Parts of the request"
          rows={blocks}
          rowHeight={36}
          render={(block) => <BlockView block={block} />}
        />
      )}
    </div>
  );
}

function BlockView({ block: { origin, title, text, item } }: { block: Block }): JSX.Element {
  const summary = (
    <>
      <b>{origin === "inherited" ? `${title} (inherited)` : title}</b>
      <span class="gist">{clip(text, 140)}</span>
      <span class="size">{amount(estimateTokens(text), true)}</span>
    </>
  );
  return (
    <Fold class={`block from-${origin}`} summary={summary}>
      {() => (
        <>
          <Verbatim text={text} />
          {item && <Images item={item} />}
        </>
      )}
    </Fold>
  );
}
