// just-bash uses this Node global in its browser build too: gzip fails without it.
export { Buffer } from "buffer";
