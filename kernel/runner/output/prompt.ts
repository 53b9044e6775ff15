import type { Prompt } from "../globals.ts";
import { ask } from "../interrupts/main-thread.ts";

export const prompt: Prompt = (message = "", options = {}) => {
  const fallback = typeof options === "string" ? options : "";
  const password = typeof options === "object" && options?.password === true;
  const text = fallback === "" ? String(message) : `${message} [${fallback}] `;
  return ask<string>({ kind: "input", prompt: text, password }) || fallback;
};
