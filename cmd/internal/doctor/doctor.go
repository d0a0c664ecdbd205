// Package doctor has the commands that check a file of limits without running it:
// "weir doctor", and "weir schema" for editors.
package doctor

import (
	"flag"
	"fmt"
	"io"

	"github.com/weir/weir/cmd/internal/cli"
	weirconfig "github.com/weir/weir/config"
)

// Command is "weir doctor".
var Command = cli.Command{
	Name: "doctor",
	Usage: `weir doctor [-serve] [-production] [-json] FILE
        Print each limiter and route in FILE as understood, then the findings.
        Exit 0 when clean, 1 with findings, 2 if FILE cannot be used.
        -serve       check FILE as weir serve would, and not for a Go program
        -production  add the checks for production, whatever APP_ENV and FILE say
        -json        print one JSON object`,
	Setup: setup,
}

const exitFindings cli.ExitStatus = 1

func setup(flags *flag.FlagSet) func(files []string, stdout, stderr io.Writer) error {
	production, asJSON := flags.Bool("production", false, ""), flags.Bool("json", false, "")
	forServe := flags.Bool("serve", false, "")
	return func(files []string, out, stderr io.Writer) error {
		if len(files) != 1 {
			return fmt.Errorf("doctor takes one file, not %d", len(files))
		}
		examine := weirconfig.Examine
		if *forServe {
			examine = weirconfig.ExamineStandalone
		}
		report := examine(files[0], *production)
		text := report.Text
		if *asJSON {
			text = report.JSON
		} else if report.Errors > 0 {
			out = stderr
		}
		switch _, err := io.WriteString(out, text); {
		case err != nil:
			return err
		case report.Errors > 0:
			return cli.ExitFailure
		case report.Findings > 0:
			return exitFindings
		}
		return nil
	}
}
