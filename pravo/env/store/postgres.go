package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

type postgres struct{ pool *pgxpool.Pool }

// OpenPostgres needs a role that may create schemas.
func OpenPostgres(ctx context.Context, url string) (Store, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, errors.New("the database must be given as postgres://USER:PASSWORD@HOST/NAME") // pgx might quote the password
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	return postgres{pool}, err
}

func (p postgres) Close() error {
	p.pool.Close()
	return nil
}

func (p postgres) View(ctx context.Context, read func(Tx) error) error {
	return pgx.BeginTxFunc(ctx, p.pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		t := &postgresTx{ctx: ctx, tx: tx}
		return t.outcome(read(t))
	})
}

// Update reads committed rows: a snapshot would be taken before the lock is had.
func (p postgres) Update(ctx context.Context, lock string, write func(Tx) error) error {
	return pgx.BeginTxFunc(ctx, p.pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", lock); err != nil {
			return err
		}
		t := &postgresTx{ctx: ctx, tx: tx}
		return t.outcome(write(t))
	})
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
	t.exec("CREATE TABLE IF NOT EXISTS " + tableOf(space) + " (kind text, key bytea, value bytea NOT NULL, PRIMARY KEY (kind, key))")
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
	// No text has the byte 0xff.
	s.each(func(key string, _ []byte) { keys = append(keys, key) },
		"SELECT key, NULL::bytea FROM "+s.table+" WHERE kind = $1 AND key >= $2 AND key < $3 ORDER BY key", kind, []byte(prefix), []byte(prefix+"\xff"))
	return keys
}

func (s schema) Get(kind string, keys ...string) map[string][]byte {
	values, wanted := make(map[string][]byte, len(keys)), make([][]byte, len(keys))
	for i, key := range keys {
		wanted[i] = []byte(key)
	}
	s.each(func(key string, value []byte) { values[key] = value }, "SELECT key, value FROM "+s.table+" WHERE kind = $1 AND key = ANY($2)", kind, wanted)
	return values
}

func (s schema) Write(kind string, values map[string][]byte) {
	var gone, keys, data [][]byte
	for key, value := range values {
		if value == nil {
			gone = append(gone, []byte(key))
		} else {
			keys, data = append(keys, []byte(key)), append(data, value)
		}
	}
	if gone != nil {
		s.exec("DELETE FROM "+s.table+" WHERE kind = $1 AND key = ANY($2)", kind, gone)
	}
	if keys != nil {
		s.exec("INSERT INTO "+s.table+" SELECT $1, * FROM unnest($2::bytea[], $3::bytea[]) ON CONFLICT (kind, key) DO UPDATE SET value = excluded.value", kind, keys, data)
	}
}
