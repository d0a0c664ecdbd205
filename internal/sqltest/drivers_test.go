//go:build unix

package sqltest_test

import (
	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"
)

// To try other drivers, change this file alone.
const sqliteDriver, postgresDriver = "sqlite", "pgx"

// sqliteSetting is how the driver's data source sets a pragma.
func sqliteSetting(pragma, value string) string { return "_pragma=" + pragma + "(" + value + ")" }
