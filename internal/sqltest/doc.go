// Package sqltest tests and measures the SQL store with real drivers, which its own
// module does not depend on: modernc.org/sqlite, and pgx against a PostgreSQL that
// the tests start on loopback.
package sqltest
