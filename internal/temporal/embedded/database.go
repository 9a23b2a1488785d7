package embedded

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/server/common/config"
	sqliteplugin "go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	schema "go.temporal.io/server/schema/sqlite"
	"google.golang.org/protobuf/types/known/durationpb"
	"modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"

	"github.com/hankloom/hankloom/internal/sys/durable"
	"github.com/hankloom/hankloom/internal/sys/version"
)

// format is the database's user_version. The server never checks or migrates
// its SQLite schema, so a server with a new schema needs a new format here.
const format = 1

// retention is long, because a history is kept for as long as its folder is.
const retention = 20 * 365 * 24 * time.Hour

var searchAttributes = map[string]enums.IndexedValueType{
	"HankName":  enums.INDEXED_VALUE_TYPE_KEYWORD,
	"HankStep":  enums.INDEXED_VALUE_TYPE_KEYWORD,
	"HankState": enums.INDEXED_VALUE_TYPE_KEYWORD,
	"HankCost":  enums.INDEXED_VALUE_TYPE_DOUBLE,
}

var errDamaged = errors.New("it is damaged")

// openDatabase makes sure that dir holds a sound database. A damaged one is
// set aside, with a note for the user: the record can do without its history.
// A shared one is refused instead, since Schedules and queued runs are in it alone.
func openDatabase(ctx context.Context, dir string, shared bool) (db *config.SQL, note string, err error) {
	path := filepath.Join(dir, "temporal.db")
	_, err = os.Stat(path)
	if err == nil {
		err = check(ctx, path)
	}
	if errors.Is(err, errDamaged) && shared {
		return nil, "", fmt.Errorf("the Temporal database %s is damaged, and has been left as it is; restore its folder from a backup, "+
			"or move the folder away to start again without its histories, Schedules and queued runs", path)
	}
	if errors.Is(err, errDamaged) {
		aside := fmt.Sprintf("%s.damaged-%d", dir, time.Now().UnixMilli())
		if err := os.Rename(dir, aside); err != nil {
			return nil, "", err
		}
		note = "The Temporal database was damaged, and has been moved to " + aside
		err = fs.ErrNotExist
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = create(ctx, path)
	}
	if err != nil {
		return nil, "", fmt.Errorf("open the Temporal database: %w", err)
	}
	// With anything less than "full", a power cut could undo a finished step.
	return connection(path, "wal", "full"), note, nil
}

func check(ctx context.Context, path string) error {
	db, err := sql.Open("sqlite", "file:"+escape(path))
	if err != nil {
		return err
	}
	defer db.Close()
	var found int
	if err := db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&found); err != nil {
		return damagedOr(err)
	}
	if err := version.CheckFormat(path, found, format); err != nil {
		return err
	}
	var verdict string
	if err := db.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&verdict); err != nil {
		return damagedOr(err)
	}
	if found == 0 || verdict != "ok" {
		return errDamaged
	}
	return nil
}

// damagedOr gives errDamaged if SQLite's error blames the file's content, and else that error.
func damagedOr(err error) error {
	refusal, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return err
	}
	if code := refusal.Code() & 0xff; code == sqlitelib.SQLITE_CORRUPT || code == sqlitelib.SQLITE_NOTADB {
		return errDamaged
	}
	return err
}

// create builds the database under another name, so that a crash never leaves half a schema.
func create(ctx context.Context, path string) error {
	dir := filepath.Dir(path)
	if err := durable.MkdirAll(dir); err != nil {
		return err
	}
	if err := removeRemains(path); err != nil {
		return err
	}
	temp, err := os.CreateTemp(dir, durable.TempPrefix)
	if err != nil {
		return err
	}
	if err := fill(ctx, temp.Name()); err != nil {
		durable.Discard(temp)
		return err
	}
	return durable.Publish(temp, path)
}

// removeRemains clears away half-built databases, and a write-ahead log that
// has outlived its database and would ruin the new one.
func removeRemains(path string) error {
	dir, name := filepath.Split(path)
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), name+"-") && !strings.HasPrefix(entry.Name(), durable.TempPrefix) {
			continue
		}
		if err := os.Remove(filepath.Join(dir, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

func fill(ctx context.Context, path string) error {
	cfg := connection(path, "off", "off")
	ns, err := schema.NewNamespaceConfig(clusterName, namespace, false, searchAttributes)
	if err != nil {
		return err
	}
	ns.Detail.Config.Retention = durationpb.New(retention)
	if err := schema.SetupSchema(cfg); err != nil {
		return innermost(err)
	}
	if err := schema.CreateNamespaces(cfg, ns); err != nil {
		return err
	}
	db, err := sql.Open("sqlite", "file:"+escape(path)+"?_pragma=synchronous(off)")
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, fmt.Sprintf("PRAGMA user_version = %d", format))
	return errors.Join(err, db.Close())
}

func connection(path, journal, synchronous string) *config.SQL {
	return &config.SQL{
		PluginName:        sqliteplugin.PluginName,
		DatabaseName:      escape(path),
		ConnectAttributes: map[string]string{"mode": "rwc", "journal_mode": journal, "synchronous": synchronous},
	}
}

// escape is needed because the server pastes the name into a URI as it is.
func escape(path string) string { return (&url.URL{Path: path}).EscapedPath() }
