import type { JSX } from "preact";

export const PATHS = {
  play: "M5 3l8 5-8 5z",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  back: "M10 3.5 5.5 8l4.5 4.5",
  forward: "M6 3.5 10.5 8 6 12.5",
  start: "M4 3.5v9M12 3.5 7.5 8l4.5 4.5",
  end: "M12 3.5v9M4 3.5 8.5 8 4 12.5",
  plus: "M8 3v10M3 8h10",
  send: "M8 13V3M4 7l4-4 4 4",
  mail: "M2.5 4h11v8h-11zM2.5 4.5 8 9l5.5-4.5",
  branch: "M4.5 2.5v11M4.5 10.5c0-4 7-2 7-7M9.5 5l2-2 2 2",
  open: "M2 12.5v-9h4L7.5 5H14v7.5z",
  save: "M8 2.5v8M4.5 7 8 10.5 11.5 7M3 13.5h10",
  list: "M3 4h10M3 8h10M3 12h6",
  settings: "M2.5 5h11M2.5 11h11M6 3v4M10 9v4",
  theme: "M8 2.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11zv11",
  // The signs of agents. They use relative moves only, so that they can be drawn anywhere.
  stop: "m4.5 4.5h7v7h-7z",
  close: "m4 4 8 8m0-8-8 8",
  check: "m3.5 8.5 3 3 6-7",
  bars: "m4 6v4m4-6.5v9m4-7.5v6",
  tool: "m3.5 4.5 3.5 3.5-3.5 3.5m5.5.5h4",
  hold: "m2.5 11a5.5 5.5 0 0 1 11 0m-5.5-.5v.5",
  ask: "m5.5 6a2.5 2.5 0 1 1 3.7 2.2c-.8.4-1.2.8-1.2 1.5m0 2.8v.1",
  retry: "m12.5 8a4.5 4.5 0 1 1-1.7-3.5m.7-2.5v3h-3",
  dots: "m4 8h.1m3.9 0h.1m3.9 0h.1",
  squeeze: "m5 2.5 3 3 3-3m-6 11 3-3 3 3m-7.5-5.5h9",
  dash: "m4.5 8h7",
  ring: "m8 5a3 3 0 1 0 0 6 3 3 0 0 0 0-6",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

interface IconButtonProps {
  icon: IconName;
  label: string;
  onClick(): void;
  disabled?: boolean;
}

export function IconButton({ icon, label, onClick, disabled }: IconButtonProps): JSX.Element {
  // A button that is truly disabled under the reader's finger would drop the keyboard's focus.
  return (
    <button
      type="button"
      class="quiet square"
      aria-label={label}
      title={label}
      aria-disabled={disabled}
      onClick={() => disabled || onClick()}
    >
      <Icon name={icon} />
    </button>
  );
}
