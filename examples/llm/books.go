package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	weir "github.com/weir/weir/core"
)

// books are the gateway's own record of what each organisation was charged. They are
// apart from the store, so they are kept while that is down.
type books struct {
	db  *sql.DB
	log *slog.Logger
}

func openBooks(ctx context.Context, path string, log *slog.Logger) (books, error) {
	db, err := sql.Open("sqlite", sqliteSource(path))
	if err != nil {
		return books{}, err
	}
	db.SetMaxOpenConns(1) // SQLite has one writer
	_, err = db.ExecContext(ctx, `CREATE TABLE IF NOT EXISTS charges (
		id TEXT PRIMARY KEY, at INTEGER NOT NULL, kind TEXT NOT NULL, customer TEXT NOT NULL, cost INTEGER NOT NULL)`)
	if err != nil {
		return books{}, errors.Join(err, db.Close())
	}
	return books{db, log}, nil
}

func (b books) record(ctx context.Context, c weir.Charge) {
	_, err := b.db.ExecContext(ctx, `INSERT INTO charges VALUES (?, ?, ?, ?, ?)`, c.ID, c.At.UnixMilli(), c.Kind, c.Client, c.Cost)
	if err != nil {
		b.log.Error("a charge is missing from the books", "charge", c, "error", err)
	}
}

func (b books) notify(_ context.Context, c weir.Charge) {
	if c.Crossed(80) {
		b.log.Warn("80% of the month's tokens are used", "customer", c.Client, "limit", c.Quotas[0].Limit)
	}
}

// printInvoice covers the charges from start until, not including, end.
func (b books) printInvoice(ctx context.Context, w io.Writer, customer string, start, end time.Time) error {
	var used, bought int
	err := b.db.QueryRowContext(ctx, `SELECT COALESCE(SUM(cost) FILTER (WHERE kind = 'spent'), 0),
		COALESCE(SUM(cost) FILTER (WHERE kind = 'granted'), 0) FROM charges WHERE customer = ? AND at >= ? AND at < ?`,
		customer, start.UnixMilli(), end.UnixMilli()).Scan(&used, &bought)
	if err == nil {
		_, err = fmt.Fprintf(w, "%s, %s to %s: %d tokens used, %d topped up\n",
			customer, start.Format(time.DateOnly), end.Format(time.DateOnly), used, bought)
	}
	return err
}

// printHeaviest lists the ten customers who have used most.
func (b books) printHeaviest(ctx context.Context, w io.Writer) error {
	var list string
	err := b.db.QueryRowContext(ctx, `SELECT COALESCE(GROUP_CONCAT(customer || ' ' || used || CHAR(10), '' ORDER BY used DESC), '') FROM
		(SELECT customer, SUM(cost) AS used FROM charges WHERE kind = 'spent' GROUP BY customer ORDER BY used DESC LIMIT 10)`).Scan(&list)
	if err == nil {
		_, err = io.WriteString(w, list)
	}
	return err
}
