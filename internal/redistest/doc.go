// Package redistest checks the Redis store from the outside: HTTP replicas,
// each with its own Redis client, in front of one real server.
package redistest
