// Package routetest checks a file's routes against real routers: whichever handler
// runs, its route's limiters were charged.
package routetest
