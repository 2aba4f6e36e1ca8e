package sidebyside

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

// freshRSS needs PHP and a copy of its source, so it takes part only on request.
func freshRSS(t *testing.T, h home, urls []string) refresh {
	source := os.Getenv("SIDEBYSIDE_FRESHRSS")
	if source == "" {
		t.Fatal("SIDEBYSIDE_FRESHRSS should name the folder of FreshRSS's source")
	}
	must(t, os.CopyFS(h.dir, os.DirFS(filepath.Join(source, "data"))))
	h.env = append(h.env, "DATA_PATH="+h.dir, "INTERNAL_HOST_ALLOWLIST=*")
	h.write(t, "config.custom.php", `<?php return ['limits' =>
		['cache_duration' => 1, 'cache_duration_min' => 1, 'cache_duration_max' => 1, 'timeout' => 180]];`)
	h.write(t, "opml.xml", opml(urls)) // what a new user subscribes to
	script := func(name string) string { return filepath.Join(source, "cli", name+".php") }
	h.run(t, "php", script("do-install"), "--default-user", "reader", "--db-type", "sqlite")
	h.run(t, "php", script("create-user"), "--user", "reader")
	return func() []stored {
		const database = "users/reader/db.sqlite"
		time.Sleep(2 * time.Second) // it asks for no feed that is still in its cache
		h.run(t, "sqlite3", database, "UPDATE feed SET lastUpdate = 1")
		h.run(t, "php", script("actualize-user"), "--user", "reader")
		return decode[[]stored](t, h.run(t, "sqlite3", "-json", database, `
			SELECT replace(replace(replace(title, '&lt;', '<'), '&gt;', '>'), '&amp;', '&') AS title, link, content AS html, date,
				(SELECT group_concat(value ->> 'url', ' ') FROM json_each(nullif(attributes, ''), '$.enclosures')) AS files FROM entry`))
	}
}
