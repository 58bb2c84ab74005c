// Numbers, times and codes in words.

export const count = (number) => number.toLocaleString("en");

export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

export function rate(number) {
  const digits = number >= 100 ? 0 : number >= 1 ? 1 : 2;
  return number.toLocaleString("en", { maximumFractionDigits: digits });
}

export function duration(seconds) {
  const whole = Math.round(seconds);
  const minutes = Math.floor(whole / 60);
  if (minutes >= 60) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  return minutes ? `${minutes} min ${whole % 60} s` : `${whole} s`;
}

export function bytes(size) {
  if (size === null) return "";
  if (size < 1000) return `${size} B`;
  return size < 999_500 ? `${Math.round(size / 1e3)} kB` : `${(size / 1e6).toFixed(1)} MB`;
}

const DATE = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });
export const date = (moment) => DATE.format(new Date(moment));

export const clock = (unixTime) => new Date(unixTime * 1000).toLocaleTimeString("en-GB");

const knownWords = {};

/** Takes the server's words for codes, such as "No connection" for "connect". */
export const learnWords = (byCode) => Object.assign(knownWords, byCode);

export const words = (code) => knownWords[code] ?? code.replaceAll("_", " ");

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** It gets a capital only if it begins with a word, and not with a URL. */
export const sentence = (text) =>
  (/^[a-z]+ /.test(text) ? capital(text) : text) + (/[.?]$/.test(text) ? "" : ".");

export const withoutScheme = (url) => url.replace(/^https?:\/\//, "");
