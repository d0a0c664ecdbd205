// Command weir checks a file of limits without running it.
//
//	weir doctor [-production] [-json] FILE
//	weir schema
//
// doctor prints each limiter as understood, then the findings. It exits 0 when
// the file is clean, 1 with findings and 2 if the file cannot be used. schema
// prints the file's JSON Schema.
//
// The command of the same name in the module cmd adds serve and replay.
package main

import (
	"os"

	weircli "github.com/weir/weir/config/cli"
)

func main() { os.Exit(weircli.Main(os.Args[1:], os.Stdout, os.Stderr)) }
