package cli

import (
	"context"
	"fmt"
	"time"

	"feedweir/proxy"
	"feedweir/web"
	"feedweir/web/service"
)

// wireAdmin sets up the operator's side, and shows a password that it had to make.
func (d *daemon) wireAdmin(ctx context.Context, con console) (err error) {
	c := d.flags
	parts := web.Parts{
		Store: d.store, Poller: d.poller, Proxy: d.proxy, Front: d.front, Maintenance: d.maintenance, Webhooks: d.webhooks, FullText: d.fullText,
	}
	d.web, err = web.New(parts, web.Config{
		PublicURL: string(c.PublicURL), Version: version(), KeysNeeded: c.access() == proxy.AccessKey, Log: d.log,
		HostGap: time.Duration(c.HostGap), MinInterval: time.Duration(c.MinInterval), MaxInterval: time.Duration(c.MaxInterval),
		OpenAccess: c.access() == proxy.AccessOpen, ListFiles: c.List, Backups: c.backupFolder().describe,
	})
	if err != nil {
		return err
	}
	made, err := d.web.SetPassword(ctx, c.AdminPassword)
	if err != nil {
		return fmt.Errorf("set the admin password: %w", err)
	}
	if made != "" {
		// Not through the log, whose level may hide it and whose records get shipped elsewhere.
		fmt.Fprintf(con.out, "\nAdmin password: %s\nIt is shown this once. To change it, start with --admin-password.\n\n", made)
	}
	return nil
}

func (f backupFolder) describe() service.Backups {
	if f.dir == "" {
		return service.Backups{}
	}
	return service.Backups{Dir: f.dir, Keep: f.keep, BesideStore: f.besideStore, Newest: f.newest()}
}
