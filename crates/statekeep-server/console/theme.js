// Light or dark: this browser's choice, else the kit's setting, else the system's.

const CHOICE = "statekeep.theme";
let appearance = "system";

export function applyTheme(setting = appearance) {
  appearance = setting;
  document.documentElement.dataset.theme = localStorage.getItem(CHOICE) ?? appearance;
}

export function toggleTheme() {
  const isDarkUnlessChosen =
    appearance === "dark" || matchMedia("(prefers-color-scheme: dark)").matches;
  if (localStorage.getItem(CHOICE) === (isDarkUnlessChosen ? "light" : "dark")) {
    localStorage.removeItem(CHOICE);
  } else {
    localStorage.setItem(CHOICE, isDarkUnlessChosen ? "light" : "dark");
  }
  applyTheme();
}
