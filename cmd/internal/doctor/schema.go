package doctor

import (
	"errors"
	"flag"
	"io"

	"github.com/weir/weir/cmd/internal/cli"
	weirconfig "github.com/weir/weir/config"
)

// Schema is "weir schema".
var Schema = cli.Command{
	Name: "schema",
	Usage: `weir schema
        Print the JSON Schema of the file, for editors.`,
	Setup: func(*flag.FlagSet) func([]string, io.Writer, io.Writer) error {
		return func(operands []string, stdout, _ io.Writer) error {
			if len(operands) > 0 {
				return errors.New("schema takes no arguments")
			}
			_, err := stdout.Write(weirconfig.Schema())
			return err
		}
	},
}
