import type { JSX } from "preact";
import { Icon, IconButton, type IconName } from "../views/icon.tsx";
import { exportHtml, saveRun } from "./export.ts";
import { openFiles, pickFiles } from "./import.ts";
import type { PageProps } from "./props.ts";
import { branchName } from "./record.ts";
import { remember } from "./storage.ts";

interface Props extends PageProps {
  show(dialog: "settings" | "runs"): void;
}

function switchTheme(): void {
  const { style } = document.documentElement;
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)").matches;
  const other = systemIsDark ? "light" : "dark";
  style.colorScheme = style.colorScheme === other ? "" : other;
  remember("theme", style.colorScheme || undefined);
}

export function Header({ workbench, conductor, show }: Props): JSX.Element {
  const { run } = conductor;
  const record = conductor.record.value;
  const family = workbench.records.value.filter(({ family }) => family === record.family);
  const source = record.imported
    ? "Saved run"
    : record.lesson
      ? "Scripted model"
      : record.remote
        ? "Remote session"
        : workbench.models.label;
  const item = (icon: IconName, label: string, act: () => unknown): JSX.Element => (
    <button type="button" class="quiet" title={label} onClick={run.attempt(act)}>
      <Icon name={icon} />
      <span class="wide-only">{label}</span>
    </button>
  );
  const saveItem = (label: string, hint: string, act: () => unknown): JSX.Element => (
    <button
      type="button"
      class="quiet"
      popovertarget="save"
      popovertargetaction="hide"
      onClick={run.attempt(act)}
    >
      <b>{label}</b> <span>{hint}</span>
    </button>
  );

  return (
    <header>
      <span class="wordmark">
        <svg viewBox="0 0 24 24" aria-hidden="true">
          <path d="M5 12h14M5 12c8 0 6-7.5 14-7.5M5 12c8 0 6 7.5 14 7.5" />
          <circle cx="4.5" cy="12" r="3.5" />
          {[4.5, 12, 19.5].map((y) => (
            <circle key={y} cx="20" cy={y} r="2.6" />
          ))}
        </svg>
        Ripieno
      </span>
      <button type="button" class="source" title="Change the model" onClick={() => show("settings")}>
        <span class="gist">{source}</span>
      </button>
      {family.length > 1 && (
        <nav class="family" aria-label="Branches">
          {family.map((member) => (
            <button
              key={member.id}
              type="button"
              class="quiet"
              aria-current={member.id === record.id}
              onClick={run.attempt(() => workbench.open(member))}
            >
              {branchName(member)}
            </button>
          ))}
        </nav>
      )}
      <div class="buttons">
        {item("plus", "New", () => workbench.renew())}
        {item("list", "Runs", () => show("runs"))}
        {item("open", "Open", async () =>
          openFiles(workbench, await pickFiles({ accept: ".jsonl,.json,.zip" })),
        )}
        <button type="button" class="quiet" title="Save" popovertarget="save" disabled={!run.begun.value}>
          <Icon name="save" />
          <span class="wide-only">Save</span>
        </button>
        <div id="save" popover="auto" class="menu">
          {saveItem("Save as a file", "The journal, to open or embed later", () => saveRun(conductor))}
          {saveItem("Export as HTML", "One page that plays this run offline", () => exportHtml(conductor))}
        </div>
        {item("settings", "Settings", () => show("settings"))}
        <IconButton icon="theme" label="Switch between light and dark" onClick={switchTheme} />
      </div>
    </header>
  );
}
