/** The notes that the researchers can search. */
export const NOTES = [
  "localStorage holds only strings, about 5 MB for each origin.",
  "localStorage blocks the page while it reads or writes, and workers cannot reach it.",
  "IndexedDB stores objects and blobs, with indexes and transactions.",
  "IndexedDB is asynchronous, and is open to pages and workers alike.",
  "OPFS gives each origin private files, which suits large binary data.",
  "OPFS has fast synchronous access in dedicated workers, but no queries.",
];
