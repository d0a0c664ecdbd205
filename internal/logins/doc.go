// Package logins checks weir.ByField against the ways in which handlers read a login.
package logins
