import { durableObjectStore } from "ripieno/stores";
import { cases } from "./conformance.mjs";

export class Subject {
  constructor({ storage }) {
    this.storage = storage;
  }

  async fetch(request) {
    const { sql } = this.storage;
    const tables = () => sql.exec("SELECT name FROM sqlite_master WHERE name LIKE 'ripieno%'").toArray();
    try {
      await cases[await request.text()]((name) => durableObjectStore(this.storage, name));
      const largest = ({ name }) =>
        sql.exec(`SELECT max(length(CAST(text AS BLOB))) AS n FROM ${name}`).one().n;
      return Response.json({ rowBytes: tables().map(largest) });
    } catch (error) {
      return Response.json({ error: error.stack });
    }
  }
}

export default { fetch: (request, env) => env.SUBJECT.get(env.SUBJECT.newUniqueId()).fetch(request) };
