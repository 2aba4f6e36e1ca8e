"""The usual feedparser script: it keeps each feed's validators, and its entries by id.

It reads the addresses in the file "urls", and prints all that it has stored.
"""

import calendar
import json
import pathlib

import feedparser

store = pathlib.Path("store.json")
feeds = json.loads(store.read_text()) if store.exists() else {}

for url in pathlib.Path("urls").read_text().split():
    feed = feeds.setdefault(url, {"url": url, "etag": None, "modified": None, "entries": {}})
    try:
        reply = feedparser.parse(feed["url"], etag=feed["etag"], modified=feed["modified"])
    except OSError:
        continue
    if reply.get("status") == 301:
        feed["url"] = reply.href
    if reply.entries:
        feed["etag"], feed["modified"] = reply.get("etag"), reply.get("modified")
    for entry in reply.entries:
        date = entry.get("updated_parsed") or entry.get("published_parsed")
        files = entry.get("enclosures", []) + entry.get("media_content", []) + entry.get("media_thumbnail", [])
        feed["entries"][entry.get("id") or entry.get("link")] = {
            "complaint": str(reply.get("bozo_exception", "")),
            "title": entry.get("title"),
            "link": entry.get("link"),
            "html": entry.content[0].value if "content" in entry else entry.get("summary"),
            "files": " ".join(f.get("href") or f.get("url", "") for f in files + [entry.get("image", {})]),
            "date": calendar.timegm(date) if date else 0,
        }

store.write_text(json.dumps(feeds))
print(json.dumps([entry for feed in feeds.values() for entry in feed["entries"].values()]))
