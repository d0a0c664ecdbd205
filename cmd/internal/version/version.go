// Package version is the command "weir version".
package version

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"

	"github.com/weir/weir/cmd/internal/cli"
)

// Command is "weir version".
var Command = cli.Command{
	Name: "version",
	Usage: `weir version
        Print the release and commit that this program was built from.`,
	Setup: func(*flag.FlagSet) func([]string, io.Writer, io.Writer) error { return run },
}

func run(operands []string, stdout, _ io.Writer) error {
	if len(operands) > 0 {
		return errors.New("version takes no arguments")
	}
	built, _ := debug.ReadBuildInfo() // nil only for a program that was built without modules
	_, err := fmt.Fprintln(stdout, describe(cmp.Or(built, new(debug.BuildInfo))))
	return err
}

func describe(built *debug.BuildInfo) string {
	text := "weir " + cmp.Or(built.Main.Version, "(devel)")
	for _, s := range built.Settings {
		if s.Key == "vcs.revision" {
			text += fmt.Sprintf(" commit %.12s", s.Value)
		} else if s.Key == "vcs.modified" && s.Value == "true" {
			text += " modified"
		}
	}
	return fmt.Sprintf("%s %s %s/%s", text, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
