// Usage: node client.js BASE PASSWORD FEED_ID
// It changes a feed, and prints the entries of the change log.
import createClient from "openapi-fetch";
import type { paths } from "./schema.js";

declare const process: { argv: string[] };
const [baseUrl, password, id] = process.argv.slice(2);
const client = createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${password}` } });

// A request needs no field that it does not change.
const feed = await client.PATCH("/api/v1/feeds/{id}", { params: { path: { id } }, body: { retention: "forever" } });
if (feed.error) throw new Error(feed.error.detail);
const retention: string = feed.data.settings.retention;
console.log(retention);

const page = await client.GET("/api/v1/events", { params: { query: { type: ["entry.new"] } } });
if (page.error) throw new Error(page.error.detail);
if (typeof page.data === "string") throw new Error("the reply is a stream");
for (const event of page.data.events) {
  const entry = event.data.entry;
  if (!entry) continue;
  const entryID: string = entry.id;
  // @ts-expect-error A title is optional.
  const title: string = entry.title;
  // @ts-expect-error An entry has no such field.
  entry.headline;
  console.log(`${event.type} ${entryID} ${title}`);
}
