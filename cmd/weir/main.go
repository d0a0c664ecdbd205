// Command weir applies rate limits to any application, with no code.
//
//	weir replay [-limits FILE | -rate RATE] [-trusted-proxies N] [-json] LOG...
//	weir doctor [-serve] [-production] [-json] FILE
//	weir serve -upstream URL [-addr HOST:PORT] [-store URL] [-admin HOST:PORT] [-drain DURATION] FILE
//	weir serve -forward-auth caddy|traefik|nginx … FILE
//	weir usage [-store URL] [-previous] [-json] FILE
//	weir grant [-store URL] [-id ID] FILE LIMITER CUSTOMER N
//	weir schema
//	weir version
//
// Start with replay, which reads your access logs and shows whom a limit would have
// refused. Write the limits in a file, and check it with doctor. Then run serve, a
// reverse proxy that applies the file, in front of the application. usage prints what
// each customer has used of a quota, and grant gives one more. schema prints the
// file's JSON Schema, for editors.
//
// "weir help" explains the flags. docs/serve.md, docs/models.md and docs/replay.md are the manuals.
package main

import (
	"os"
	_ "time/tzdata" // a calendar's zone must work in an empty container too

	"github.com/weir/weir/cmd/internal/accounts"
	"github.com/weir/weir/cmd/internal/cli"
	"github.com/weir/weir/cmd/internal/doctor"
	"github.com/weir/weir/cmd/internal/replay"
	"github.com/weir/weir/cmd/internal/serve"
	"github.com/weir/weir/cmd/internal/version"
)

func main() {
	os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr, replay.Command, serve.Command, accounts.Usage, accounts.Grant,
		doctor.Command, doctor.Schema, version.Command))
}
