// Requests to the gateway, and the token that they carry.

import { say } from "./message.js";

// The gateway holds an overview back for 3 s at most. One that takes twice as long is stuck.
const PATIENCE_MS = 7000;

export const hasToken = () => Boolean(sessionStorage.getItem("token"));

// Takes a link or a bare token.
export function setToken(text) {
  sessionStorage.setItem("token", encodeURIComponent(text.trim().split("token=").pop()));
}

// Throws an error that gives the cause in words, with the `status` if the gateway sent one.
async function request(method, path, query) {
  const patience = new AbortController();
  const timer = setTimeout(() => patience.abort(), PATIENCE_MS);
  const headers = { Authorization: `Bearer ${sessionStorage.getItem("token")}` };
  let response;
  try {
    response = await fetch(`api/${path}?${new URLSearchParams(query)}`,
      { method, headers, signal: patience.signal });
  } catch {
    throw new Error(patience.signal.aborted
      ? `the gateway has been silent for ${PATIENCE_MS / 1000} s`
      : "the gateway cannot be reached");
  } finally {
    clearTimeout(timer);
  }
  if (response.ok) return response;
  throw Object.assign(new Error((await response.text()).trim()), { status: response.status });
}

export async function get(path, query = {}) {
  const response = await request("GET", path, query);
  return response.json();
}

// Resolves to whether it was done. If it was not, the operator is told why.
export async function post(path, query) {
  say("");
  try {
    await request("POST", path, query);
    return true;
  } catch (error) {
    const isRefusal = error.status < 500;
    say(isRefusal
      ? `Could not ${path}: ${error.message}`
      : `No reply to “${path}”: ${error.message}. It may still take effect, so look before you ` +
        "try again.");
    return false;
  }
}
