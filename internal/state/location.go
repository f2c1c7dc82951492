package state

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/lockedfile"

	"github.com/trilock-project/trilock/internal/state/store"
)

const (
	secretSize      = 32
	postgresKeyName = "postgres.key"
)

// KeyFileVariable names the key file of a PostgreSQL store. A SQLite store's key is beside it.
const KeyFileVariable = "TRILOCK_STORE_KEY_FILE"

// Path returns the absolute path of the database for a location.
func Path(location string) (string, error) {
	if scheme, _, isURL := strings.Cut(location, "://"); isURL {
		return "", fmt.Errorf("a store can't be kept at a %s URL: name a file, or a postgres:// URL", scheme)
	}
	if lower := strings.ToLower(location); strings.Contains(lower, "password=") || strings.HasPrefix(lower, "postgres:") ||
		strings.HasPrefix(lower, "postgresql:") {
		// a file of that name would show the password in every message
		return "", errors.New("a PostgreSQL store is named by a URL: write postgres://USER:PASSWORD@HOST/DATABASE")
	}
	if location == "" {
		folder, err := stateFolder()
		if err != nil {
			return "", fmt.Errorf("there is no folder for the store; name a file in TRILOCK_STORE (%w)", err)
		}
		location = filepath.Join(folder, "trilock", "trilock.db")
	}
	// SQLite puts its other files beside the target of a link.
	if _, err := os.Readlink(location); err == nil {
		if location, err = filepath.EvalSymlinks(location); err != nil {
			return "", fmt.Errorf("the store is a broken link: %w", err)
		}
	}
	return filepath.Abs(location)
}

func stateFolder() (string, error) {
	if folder := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(folder) {
		return folder, nil
	}
	switch runtime.GOOS {
	case "windows":
		return os.UserCacheDir() // %LocalAppData%
	case "darwin":
		return os.UserConfigDir() // ~/Library/Application Support
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state"), err
}

// Files names the absolute paths that the guard must protect for a location. It opens nothing.
func Files(location string) []string {
	if store.IsPostgres(location) {
		return postgresFiles(location)
	}
	path, err := Path(location)
	if err != nil {
		return nil // nor can it be opened
	}
	files := append(store.SQLiteFiles(path), keyFile(path))
	if location == "" {
		files = append(files, filepath.Join(filepath.Dir(path), postgresKeyName))
	} else if link, err := filepath.Abs(location); err == nil && link != path {
		files = append(files, link)
	}
	return files
}

// HasPassword says whether a location must be kept from agents.
func HasPassword(location string) bool { return store.HasPassword(location) }

// Environ is this process's environment for a program that isn't trusted with the store's password.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		return strings.EqualFold(name, "TRILOCK_STORE") && HasPassword(value)
	})
}

// postgresFiles are the key and the file in which PostgreSQL's clients look for passwords.
func postgresFiles(url string) (files []string) {
	if name, err := secretFile(url); err == nil {
		files = append(files, name, string(storesOf(name)))
	}
	if name, err := filepath.Abs(os.Getenv("PGPASSFILE")); err == nil && os.Getenv("PGPASSFILE") != "" {
		files = append(files, name)
	}
	return files
}

// Exists returns an error unless a store has been created at a location.
func Exists(location string) error {
	if store.IsPostgres(location) {
		db, err := store.OpenPostgres(context.Background(), location, func(store.Tx) error { return errors.New("there is no store in that database") })
		if err == nil {
			db.Close()
		}
		return err
	}
	path, err := Path(location)
	if err != nil {
		return err
	}
	if info, err := os.Stat(path); err != nil || info.Size() == 0 {
		return fmt.Errorf("there is no store at %s", path)
	}
	return nil
}

func keyFile(path string) string { return path + ".key" }

// secretFile names the key file of a location.
func secretFile(location string) (string, error) {
	if !store.IsPostgres(location) {
		path, err := Path(location)
		return keyFile(path), err
	}
	if name := os.Getenv(KeyFileVariable); name != "" {
		return filepath.Abs(name)
	}
	folder, err := stateFolder()
	if err != nil {
		return "", fmt.Errorf("there is no folder for the store's key; name a file in %s (%w)", KeyFileVariable, err)
	}
	return filepath.Join(folder, "trilock", postgresKeyName), nil
}

func readSecret(name string) ([]byte, error) {
	text, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return parseSecret(name, text)
}

func parseSecret(name string, text []byte) ([]byte, error) {
	secret, err := hex.AppendDecode(nil, bytes.Trim(text, "\ufeff \t\r\n"))
	if err != nil || len(secret) != secretSize {
		return nil, fmt.Errorf("%s should hold %d hex digits", name, 2*secretSize)
	}
	return secret, nil
}

// keepSecret writes a secret, unless the file has one, and returns the file's. It locks the file,
// since stores in several databases may share it. An empty file is what a killed process left.
func keepSecret(name string, secret []byte) (kept []byte, err error) {
	if kept, err := readSecret(name); err == nil {
		return kept, nil // the file may be read-only
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return nil, err
	}
	file, err := lockedfile.OpenFile(name, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	text, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	if len(text) > 0 {
		return parseSecret(name, text)
	}
	if err := file.Chmod(0o600); err != nil {
		return nil, err
	}
	if _, err := fmt.Fprintf(file, "%x\n", secret); err != nil {
		return nil, errors.Join(err, file.Truncate(0))
	}
	return secret, file.Sync()
}
