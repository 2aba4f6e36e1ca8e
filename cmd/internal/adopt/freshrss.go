package adopt

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// freshRSS has no API that changes a URL. A script calls its own classes, which work on any of its databases.
type freshRSS struct {
	noLock
	literalIDs
	root, user string
	userDir    string // known once the feeds are listed
}

//go:embed freshrss.php
var freshRSSScript string

func openFreshRSS(where Location) (*freshRSS, error) {
	const marker = "cli/_cli.php"
	usual := firstExisting(marker, "/usr/share/freshrss/"+marker, "/usr/share/FreshRSS/"+marker, "/app/www/"+marker, "/var/www/FreshRSS/"+marker)
	path, err := locate(where.From, marker, usual)
	return &freshRSS{root: filepath.Dir(filepath.Dir(path)), user: where.User}, err
}

func (r *freshRSS) journalPath() string { return filepath.Join(r.userDir, "feedweir-adopt") }

type freshRSSMove struct{ ID, From, To string }

// call sends URLs on standard input, where ps does not show them.
func (r *freshRSS) call(ctx context.Context, action string, moves ...freshRSSMove) ([]byte, error) {
	input, err := json.Marshal(moves)
	if err != nil {
		return nil, err
	}
	script := strings.TrimPrefix(freshRSSScript, "<?php")
	reply, _, err := output(exec.CommandContext(ctx, "php", "-d", "display_errors=stderr", "-r", script, "--", r.root, r.user, action), string(input))
	return reply, err
}

func (r *freshRSS) feeds(ctx context.Context) (feeds []feed, _ error) {
	reply, err := r.call(ctx, "list")
	if err != nil {
		return nil, err
	}
	var list struct {
		UserDir string
		Feeds   []struct{ ID, URL, Title, Category, Login, Cookie, UserAgent, Stays string }
	}
	if err := json.Unmarshal(reply, &list); err != nil {
		return nil, fmt.Errorf("read its list of feeds: %w", err)
	}
	r.userDir = list.UserDir
	for _, item := range list.Feeds {
		username, password, _ := strings.Cut(item.Login, ":")
		feeds = append(feeds, feed{id: item.ID, url: item.URL, stays: item.Stays, settings: settings{
			Title: item.Title, Folders: folder(item.Category), Username: username, Password: password, Cookie: item.Cookie, UserAgent: item.UserAgent,
		}})
	}
	return feeds, nil
}

func (r *freshRSS) try(ctx context.Context, f feed, address string) error {
	if _, err := r.call(ctx, "try", freshRSSMove{f.id, f.url, address}); err != nil {
		return fmt.Errorf("%w; on a private network, add feedweir's host and port to INTERNAL_HOST_ALLOWLIST", err)
	}
	return nil
}

func (r *freshRSS) move(ctx context.Context, moves []move) error {
	var list []freshRSSMove
	for _, m := range moves {
		list = append(list, freshRSSMove{m.id, m.url, m.to})
	}
	_, err := r.call(ctx, "move", list...)
	return err
}
