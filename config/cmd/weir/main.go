// Command weir checks a file of limits without running it.
//
//	weir doctor [-production] [-json] FILE
//	weir schema
//
// doctor prints each limiter as understood, then the findings. It exits 0 when
// the file is clean, 1 with findings and 2 if the file cannot be used. schema
// prints the file's JSON Schema.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	weirconfig "github.com/weir/weir/config"
)

const (
	exitClean = iota
	exitFindings
	exitUnusable
)

const usage = `Usage:
  weir doctor [-production] [-json] FILE
        Print each limiter in FILE as understood, then the findings.
        Exit 0 when clean, 1 with findings, 2 if FILE cannot be used.
        -production  add the checks for production, whatever APP_ENV and FILE say
        -json        print one JSON object
  weir schema
        Print the JSON Schema of the file, for editors.
`

func main() { os.Exit(run(os.Args[1:], os.Stdout, os.Stderr)) }

func run(args []string, stdout, stderr io.Writer) int {
	status, err := dispatch(args, stdout, stderr)
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprint(stdout, usage)
		return exitClean
	case err != nil:
		fmt.Fprintf(stderr, "weir: %v\n%s", err, usage)
		return exitUnusable
	}
	return status
}

func dispatch(args []string, stdout, stderr io.Writer) (status int, err error) {
	if len(args) == 0 {
		return 0, errors.New("no command is given")
	}
	switch args[0] {
	case "doctor":
		return doctor(args[1:], stdout, stderr)
	case "schema":
		if len(args) > 1 {
			return 0, errors.New("schema takes no arguments")
		}
		_, err := stdout.Write(weirconfig.Schema())
		return exitClean, err
	case "help", "-h", "-help", "--help":
		return 0, flag.ErrHelp
	}
	return 0, fmt.Errorf("unknown command %q", args[0])
}

func doctor(args []string, stdout, stderr io.Writer) (status int, err error) {
	flags := flag.NewFlagSet("doctor", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	production, asJSON := flags.Bool("production", false, ""), flags.Bool("json", false, "")
	var files []string
	for { // flags may also follow the file
		if err := flags.Parse(args); err != nil {
			return 0, err
		}
		if flags.NArg() == 0 {
			break
		}
		files, args = append(files, flags.Arg(0)), flags.Args()[1:]
	}
	if len(files) != 1 {
		return 0, fmt.Errorf("doctor takes one file, not %d", len(files))
	}

	r := examine(files[0], *production)
	if *asJSON {
		return r.status(), r.writeJSON(stdout)
	}
	return r.status(), r.writeText(stdout, stderr)
}
