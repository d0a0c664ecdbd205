// Package weirsql keeps quota in SQLite or PostgreSQL, so that it survives a
// restart and all the processes that use the database share one budget.
//
// Give [Open] the database that your program already has, and give the store to
// your limiters:
//
//	store, err := weirsql.Open(ctx, db, weirsql.Postgres)
//	if err != nil {
//		return err
//	}
//	limits := weir.NewRegistry(weir.WithStore(store))
//
// The package imports no driver. It is tested with modernc.org/sqlite, pgx and
// lib/pq, behind PgBouncer too, and also works with mattn/go-sqlite3.
//
// The store has every feature of the memory store and gives the same answers. It
// answers a call only after the charge is committed. Calls that arrive together
// share a transaction, so a busy program does not wait for the disk once for each
// request.
//
// # Sharing the database with your program
//
// The store borrows a connection for each transaction and gives it back as it
// found it, so a pool of one connection is enough. With such a pool, do not call a
// limiter while you hold that connection in a transaction or in open rows.
//
// Open SQLite so that a backup holds up no decision, a commit outlasts a power cut,
// and your own statements wait their turn to write:
//
//	db, err := sql.Open("sqlite", "app.db?_journal_mode=WAL&_synchronous=FULL&_busy_timeout=5000")
//
// # When the database fails
//
// A limiter waits one second for this store, unless [weir.WithStoreTimeout] says
// otherwise, and then decides by its [weir.FailurePolicy]. The store recovers by
// itself when the database does.
//
// docs/replicas.md compares the stores and covers permissions and outages.
// docs/formats.md describes the table.
package weirsql
