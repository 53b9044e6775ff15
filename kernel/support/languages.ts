// These match the end of a line that names a file, perhaps in quotes.

export const CPP_FILE = /\.(cuh?|cc?|h|[ch](pp|xx)|inl)["']?\s*$/;
export const SCRIPT_FILE = /\.[cm]?[jt]s["']?\s*$/;
