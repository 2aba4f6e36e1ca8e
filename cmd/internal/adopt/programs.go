package adopt

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// output runs a program with some input. If it fails, the error has its last words.
func output(command *exec.Cmd, input string) (stdout []byte, stderr string, _ error) {
	var complaints bytes.Buffer
	command.Stdin = strings.NewReader(input)
	command.Stderr = &complaints
	stdout, err := command.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, "", fmt.Errorf("the program %s is needed: install it, or add its folder to PATH", command.Args[0])
	} else if err != nil {
		return nil, "", fmt.Errorf("%s failed: %s", command.Args[0], cmp.Or(lastLine(complaints.String()), lastLine(string(stdout)), err.Error()))
	}
	return stdout, complaints.String(), nil
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndexByte(text, '\n')+1:]
}

// inScratch calls use with a folder that lasts as long as the call.
func inScratch(use func(dir string) error) error {
	dir, err := os.MkdirTemp("", "feedweir-adopt-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	return use(dir)
}

// sqlite runs statements, and stops at the first that fails. The user's .sqliterc is not read.
func sqlite(ctx context.Context, database, statements string) ([]byte, error) {
	command := exec.CommandContext(ctx, "sqlite3", "-init", os.DevNull, "-batch", "-bail", "-json", database)
	rows, _, err := output(command, ".timeout 10000\n"+statements)
	return rows, err
}

func sqlRows[Row any](ctx context.Context, database, query string) (rows []Row, _ error) {
	text, err := sqlite(ctx, database, query+";")
	if err != nil || len(bytes.TrimSpace(text)) == 0 {
		return nil, err
	}
	err = json.Unmarshal(text, &rows)
	return rows, err
}

// sqlText returns an expression for a string. In hexadecimal no character can end it.
func sqlText(s string) string { return fmt.Sprintf("CAST(x'%x' AS TEXT)", s) }

// update runs statements in one transaction.
func (e editor) update(ctx context.Context, database, statements string) error {
	backup := database + e.copySuffix
	if !exists(backup) {
		partial := database + ".feedweir-partial"
		if err := os.WriteFile(partial, nil, 0o600); err != nil {
			return err
		}
		defer os.Remove(partial)
		if _, err := sqlite(ctx, database, "VACUUM INTO "+sqlText(partial)+";"); err != nil {
			return fmt.Errorf("copy %s: %w", database, err)
		}
		if err := os.Rename(partial, backup); err != nil {
			return err
		}
	}
	_, err := sqlite(ctx, database, "BEGIN IMMEDIATE;\n"+statements+"COMMIT;")
	return err
}
