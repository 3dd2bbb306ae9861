package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/uapi/uapi/pravo/internal/turns"
)

// timeLimits keep a frozen server from holding up the others for ever. The database's URL can give other values.
var timeLimits = []struct{ setting, value string }{
	{"lock_timeout", "30s"},
	// A transaction is idle while git is read, which for the largest tree is 100,000 files.
	{"idle_in_transaction_session_timeout", "5min"},
}

// lockNotAvailable is the SQLSTATE of a wait that lock_timeout has ended.
const lockNotAvailable = "55P03"

type postgres struct {
	pool *pgxpool.Pool
	// setLimits follows each BEGIN. As settings of the session, they would not pass through a connection pooler.
	setLimits string
	// writers wait here, so that those of one lock take only one of the pool's connections.
	writers turns.Queue
}

// OpenPostgres needs a role that may create schemas.
func OpenPostgres(ctx context.Context, url string) (Store, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// pgx might quote the password.
		return nil, errors.New("the database must be given as postgres://USER:PASSWORD@HOST/NAME")
	}
	p := new(postgres)
	for _, limit := range timeLimits {
		if _, given := config.ConnConfig.RuntimeParams[limit.setting]; !given {
			p.setLimits += fmt.Sprintf("; SET LOCAL %s = '%s'", limit.setting, limit.value)
		}
	}
	p.pool, err = pgxpool.NewWithConfig(ctx, config)
	return p, err
}

func (p *postgres) Close() error {
	p.pool.Close()
	return nil
}

func (p *postgres) View(ctx context.Context, read func(Tx) error) error {
	return p.transact(ctx, "REPEATABLE READ READ ONLY", func(t *postgresTx) error { return read(t) })
}

// Update reads committed rows: a snapshot would be taken before the lock is had.
func (p *postgres) Update(ctx context.Context, lock string, write func(Tx) error) error {
	release, err := p.writers.Take(ctx, lock)
	if err != nil {
		return err
	}
	defer release()
	return p.transact(ctx, "READ COMMITTED", func(t *postgresTx) error {
		if _, err := t.tx.Exec(ctx, "SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", lock); err != nil {
			return err
		}
		return write(t)
	})
}

func (p *postgres) transact(ctx context.Context, isolation string, step func(*postgresTx) error) error {
	tx, err := p.begin(ctx, isolation)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback(ctx) }() // it fails only if the transaction has ended
	t := &postgresTx{ctx: ctx, tx: tx}
	err = t.outcome(step(t))
	if failed, ok := errors.AsType[*pgconn.PgError](err); ok && failed.Code == lockNotAvailable {
		return ErrLocked
	}
	if err != nil {
		return err
	}
	return tx.Commit(ctx)
}

// begin tries again on a new connection: after a restart of the database, all those in the pool are dead.
func (p *postgres) begin(ctx context.Context, isolation string) (pgx.Tx, error) {
	options := pgx.TxOptions{BeginQuery: "BEGIN ISOLATION LEVEL " + isolation + p.setLimits}
	tx, err := p.pool.BeginTx(ctx, options)
	if err == nil || ctx.Err() != nil {
		return tx, err
	}
	p.pool.Reset()
	return p.pool.BeginTx(ctx, options)
}

type postgresTx struct {
	failure
	ctx context.Context
	tx  pgx.Tx
}

func (t *postgresTx) exec(sql string, args ...any) {
	t.do(func() error {
		_, err := t.tx.Exec(t.ctx, sql, args...)
		return err
	})
}

func tableOf(space string) string { return pgx.Identifier{space, "entries"}.Sanitize() }

func (t *postgresTx) Create(space string) {
	t.exec("CREATE SCHEMA IF NOT EXISTS " + pgx.Identifier{space}.Sanitize())
	const columns = "(kind text, key bytea, value bytea NOT NULL, PRIMARY KEY (kind, key))"
	t.exec("CREATE TABLE IF NOT EXISTS " + tableOf(space) + " " + columns)
}

func (t *postgresTx) Drop(space string) {
	t.exec("DROP SCHEMA " + pgx.Identifier{space}.Sanitize() + " CASCADE")
}

func (t *postgresTx) Space(name string) Space { return schema{t, tableOf(name)} }

type schema struct {
	*postgresTx
	table string
}

// each takes a query for keys and values.
func (s schema) each(row func(key string, value []byte), sql string, args ...any) {
	s.do(func() error {
		var key, value []byte
		rows, _ := s.tx.Query(s.ctx, sql, args...) // the rows carry its error
		_, err := pgx.ForEachRow(rows, []any{&key, &value}, func() error { row(string(key), value); return nil })
		return err
	})
}

func (s schema) Keys(kind, prefix string) (keys []string) {
	query := "SELECT key, NULL::bytea FROM " + s.table + " WHERE kind = $1 AND key >= $2 AND key < $3 ORDER BY key"
	end := prefix + "\xff" // no text has that byte
	s.each(func(key string, _ []byte) { keys = append(keys, key) }, query, kind, []byte(prefix), []byte(end))
	return keys
}

func (s schema) Get(kind string, keys ...string) map[string][]byte {
	wanted := make([][]byte, len(keys))
	for i, key := range keys {
		wanted[i] = []byte(key)
	}
	values := make(map[string][]byte, len(keys))
	query := "SELECT key, value FROM " + s.table + " WHERE kind = $1 AND key = ANY($2)"
	s.each(func(key string, value []byte) { values[key] = value }, query, kind, wanted)
	return values
}

func (s schema) Write(kind string, values map[string][]byte) {
	var gone, keys, data [][]byte
	for key, value := range values {
		if value == nil {
			gone = append(gone, []byte(key))
		} else {
			keys = append(keys, []byte(key))
			data = append(data, value)
		}
	}
	if gone != nil {
		s.exec("DELETE FROM "+s.table+" WHERE kind = $1 AND key = ANY($2)", kind, gone)
	}
	if keys != nil {
		insert := "INSERT INTO " + s.table + " SELECT $1, * FROM unnest($2::bytea[], $3::bytea[])"
		s.exec(insert+" ON CONFLICT (kind, key) DO UPDATE SET value = excluded.value", kind, keys, data)
	}
}
