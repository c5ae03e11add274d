/** The script of the worker that runs the shell. */
declare const source: string;
export default source;
