package weirsql

import (
	"context"
	"database/sql"
	"strconv"
	"strings"
)

// A pooler such as PgBouncer may send each transaction to another of its connections to
// the server, and outside a transaction each round trip. The drivers are upset in two ways.
//
// lib/pq sends a statement and then its arguments, which may meet another client's
// statement and run that. It gives no warning, so outside a transaction such a driver
// always gets the arguments in the text. That also saves it a round trip.
//
// pgx prepares a statement once, under a digest of its text. The server then refuses it as
// missing or as there already, and runs nothing. After the first such refusal all work is
// done in transactions, which close what they prepare. That takes four times the round
// trips, so it is not the way from the start.

// isMisplaced reports the refusal of a prepared statement that is missing, or there already.
func isMisplaced(err error) bool {
	state := sqlState(err)
	return state == "26000" || state == "42P05"
}

// sendsWhole reports whether the driver sends a statement with no arguments as one message.
// The server lists an unnamed cursor for a statement that came in parts.
func sendsWhole(ctx context.Context, s session) (whole bool, err error) {
	err = eachRow(ctx, s, `SELECT NOT EXISTS (SELECT FROM pg_cursors WHERE name = '')`, nil, []any{&whole}, func() {})
	return whole, err
}

// inline puts arrays in place of a template's parameters. They come from [array], so they
// have only digits and punctuation, and no dollar sign.
func inline(template string, arrays []string) string {
	pairs := make([]string, 0, 2*len(arrays))
	for i, array := range arrays {
		pairs = append(pairs, "$"+strconv.Itoa(i+1), "$$"+array+"$$")
	}
	return strings.NewReplacer(pairs...).Replace(template)
}

// A tidySession prepares its own statements, where the driver would prepare and keep them.
// Close it before its transaction ends.
type tidySession struct {
	*sql.Conn
	prepared []*sql.Stmt
}

func (s *tidySession) prepare(ctx context.Context, query string) (*sql.Stmt, error) {
	statement, err := s.PrepareContext(ctx, query)
	if err == nil {
		s.prepared = append(s.prepared, statement)
	}
	return statement, err
}

func (s *tidySession) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	statement, err := s.prepare(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(ctx, args...)
}

func (s *tidySession) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	if len(args) == 0 { // no driver prepares this, and it may be several statements
		return s.Conn.ExecContext(ctx, query)
	}
	statement, err := s.prepare(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.ExecContext(ctx, args...)
}

func (s *tidySession) close() {
	for _, statement := range s.prepared {
		_ = statement.Close() // a broken connection fails the commit too
	}
}
