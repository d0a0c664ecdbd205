// Package doctor is the command "weir doctor", which checks a file of limits
// without running it.
package doctor

import (
	"flag"
	"fmt"
	"io"
)

// Usage is the command's entry in the help.
const Usage = `weir doctor [-production] [-json] FILE
        Print each limiter and route in FILE as understood, then the findings.
        Exit 0 when clean, 1 with findings, 2 if FILE cannot be used.
        -production  add the checks for production, whatever APP_ENV and FILE say
        -json        print one JSON object`

// An ExitStatus is the error of a run that has printed all that it has to say.
type ExitStatus int

const (
	exitClean ExitStatus = iota
	exitFindings
	exitUnusable
)

func (s ExitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// Setup declares the flags and returns the command.
func Setup(flags *flag.FlagSet) func(files []string, stdout, stderr io.Writer) error {
	production, asJSON := flags.Bool("production", false, ""), flags.Bool("json", false, "")
	return func(files []string, stdout, stderr io.Writer) (err error) {
		if len(files) != 1 {
			return fmt.Errorf("doctor takes one file, not %d", len(files))
		}
		r := examine(files[0], *production)
		if *asJSON {
			err = r.writeJSON(stdout)
		} else {
			err = r.writeText(stdout, stderr)
		}
		if err == nil && r.status() != exitClean {
			return r.status()
		}
		return err
	}
}
