import type { JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import type { Api } from "ripieno";
import type { LoadProgress } from "ripieno/wllama";
import { Dialog } from "./dialog.tsx";
import { Field, Form } from "./form.tsx";
import { type ModelChoice, PRESETS } from "./models.ts";
import type { Workbench } from "./workbench.ts";

const APIS: Record<Api, string> = {
  chat: "Chat Completions",
  responses: "Responses",
  messages: "Anthropic Messages",
};

const NOTES: Record<string, string> = {
  scripted:
    "A script writes the model’s words. The engine, the tools and their results are real. No key or network is needed.",
  "in-page":
    "Granite 4.0 350M (378 MB, from Hugging Face) runs in this tab at a few tokens a second. It is downloaded once. Or give a GGUF model of your own.",
  remote: "The session runs on a Ripieno server, and goes on when this page is closed.",
};

const megabytes = (bytes: number): string => `${Math.round(bytes / 1e6)} MB`;

export function Settings({ workbench, onClose }: { workbench: Workbench; onClose(): void }): JSX.Element {
  const { models } = workbench;
  const [choice, setChoice] = useState(models.choice.value);
  const [progress, setProgress] = useState<LoadProgress>();
  const closed = useMemo(() => new AbortController(), []);
  useEffect(() => () => closed.abort(), [closed]);
  const set = (fields: Partial<ModelChoice>): void => setChoice((old) => ({ ...old, ...fields }));
  const { provider } = choice;
  const preset = PRESETS[provider];
  const remote = provider === "remote";

  // The key is dropped, so that one provider is never sent another's.
  const switchTo = (next: string): void => {
    const { api = "chat", baseUrl = "" } = PRESETS[next] ?? {};
    set({ provider: next, api, baseUrl, name: "", key: "", keepKey: false, small: next === "in-page" });
  };
  const loadInPage = async (source: File | { url: string } | undefined): Promise<void> => {
    setProgress({ phase: source instanceof File ? "start" : "download", loaded: 0, total: 0 });
    try {
      const { loadInPageModel } = await import("ripieno/wllama");
      const wasmUrl = new URL("./wasm/wllama.wasm", import.meta.url);
      const loaded = await loadInPageModel({
        wasmUrl,
        onProgress: setProgress,
        signal: closed.signal,
        ...(source && { source }),
      });
      await models.inPage.value?.unload();
      models.inPage.value = loaded;
    } finally {
      setProgress(undefined);
    }
  };
  const apply = async (fields: FormData): Promise<void> => {
    const file = fields.get("gguf");
    const url = choice.baseUrl.trim();
    const picked = file instanceof File && file.name ? file : undefined;
    const loaded = models.inPage.value && url === models.choice.value.baseUrl;
    if (provider === "in-page" && (picked || !loaded))
      await loadInPage(picked ?? (url ? { url } : undefined));
    await workbench.choose({
      ...choice,
      baseUrl: url,
      name: choice.name.trim(),
      key: choice.key.trim(),
    });
    onClose();
  };
  const text = (
    label: string,
    field: "baseUrl" | "name" | "key",
    placeholder: string,
    required: boolean,
  ): JSX.Element => (
    <Field label={label}>
      {(id) => (
        <input
          id={id}
          {...(field === "key" ? { type: "password" } : { type: "text" })}
          autocomplete="off"
          autocapitalize="off"
          spellcheck={false}
          required={required}
          placeholder={placeholder}
          value={choice[field]}
          onInput={(event) => set({ [field]: event.currentTarget.value })}
        />
      )}
    </Field>
  );
  const check = (label: string, field: "keepKey" | "small"): JSX.Element => (
    <label class="check">
      <input type="checkbox" checked={choice[field]} onChange={() => set({ [field]: !choice[field] })} />{" "}
      {label}
    </label>
  );

  return (
    <Dialog title="Settings" onClose={onClose}>
      <Form
        action={provider === "in-page" && !models.inPage.value ? "Load the model" : "Apply"}
        onSubmit={apply}
      >
        <Field label="Provider">
          {(id) => (
            <select id={id} value={provider} onChange={(event) => switchTo(event.currentTarget.value)}>
              <option value="scripted">Scripted</option>
              <option value="in-page">A small model in this page</option>
              {Object.entries(PRESETS).map(([key, { label }]) => (
                <option key={key} value={key}>
                  {label}
                </option>
              ))}
              <option value="remote">A remote session</option>
            </select>
          )}
        </Field>
        {(preset?.note ?? NOTES[provider]) && <p class="hint">{preset?.note ?? NOTES[provider]}</p>}
        {provider === "in-page" &&
          text("GGUF URL (optional)", "baseUrl", "https://example.com/model.gguf", false)}
        {provider === "in-page" && (
          <Field label="GGUF file (optional)">
            {(id) => <input id={id} name="gguf" type="file" accept=".gguf" />}
          </Field>
        )}
        {preset && (
          <>
            {text("Base URL", "baseUrl", "https://example.com/v1", true)}
            <div class="columns">
              {text("Model name", "name", preset.example, true)}
              <Field label="Wire format">
                {(id) => (
                  <select
                    id={id}
                    value={choice.api}
                    onChange={(event) => set({ api: event.currentTarget.value as Api })}
                  >
                    {Object.entries(APIS).map(([api, label]) => (
                      <option key={api} value={api}>
                        {label}
                      </option>
                    ))}
                  </select>
                )}
              </Field>
            </div>
          </>
        )}
        {remote && text("Server URL", "baseUrl", "https://example.com/sessions", true)}
        {remote && text("Session id", "name", "Empty for a new session", false)}
        {(preset || remote) && (
          <>
            {text(remote ? "Bearer token" : "API key", "key", "If the server asks for one", false)}
            {check("Keep it in this browser. Otherwise it stays in memory only.", "keepKey")}
          </>
        )}
        {(preset || provider === "in-page") &&
          check("Small model: offer only spawn_agent and wait_agent", "small")}
        {progress && <Loading {...progress} />}
      </Form>
    </Dialog>
  );
}

function Loading({ phase, loaded, total }: LoadProgress): JSX.Element {
  const known = phase === "download" && total > 0;
  const label =
    phase === "start"
      ? "Starting the model…"
      : `Downloading: ${megabytes(loaded)}${known ? ` of ${megabytes(total)}` : ""}`;
  return (
    <Field label={label}>
      {(id) => <progress key={known} id={id} {...(known && { value: loaded, max: total })} />}
    </Field>
  );
}
