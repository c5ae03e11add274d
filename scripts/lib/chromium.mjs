// Finds a browser for the tests and benchmarks.
import { isExecutable, which } from "./run.mjs";

const programs = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"];
const usualPlaces = [
  "/Applications/Chromium.app/Contents/MacOS/Chromium",
  "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
  "C:\\Program Files\\Google\\Chrome\\Application\\chrome.exe",
];

/** The browser in the CHROMIUM setting, on PATH, in its usual place, or else the one Playwright downloaded. */
export function findChromium(playwrightChromium) {
  return (
    process.env.CHROMIUM ||
    programs.map(which).find(Boolean) ||
    [...usualPlaces, playwrightChromium.executablePath()].find(isExecutable)
  );
}
