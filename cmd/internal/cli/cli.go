// Package cli reads the command line of weir, and runs the command that it names.
package cli

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// A Command is one of weir's subcommands.
type Command struct {
	// Name is the word after "weir".
	Name string
	// Usage is its entry in the help, from "weir NAME" to the last flag.
	Usage string
	// Setup declares the flags, and returns what runs once they are parsed. Flags
	// may also follow the operands. An error is printed, and the exit status is 2.
	Setup func(*flag.FlagSet) (run func(operands []string, stdout, stderr io.Writer) error)
}

// An ExitStatus is the error of a command that has printed all that it has to say.
type ExitStatus int

// ExitFailure is the status of a command that could not do its job.
const ExitFailure ExitStatus = 2

func (s ExitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// Main runs the command that args name, and returns the exit status.
func Main(args []string, stdout, stderr io.Writer, commands ...Command) int {
	switch {
	case len(args) == 0:
		return misused(stderr, errors.New("no command is given"), commands...)
	case slices.Contains([]string{"help", "-h", "-help", "--help"}, args[0]):
		fmt.Fprint(stdout, usage(commands...))
		return 0
	}
	i := slices.IndexFunc(commands, func(c Command) bool { return c.Name == args[0] })
	if i < 0 {
		name, _, _ := strings.Cut(args[0], "=") // a misplaced -store=URL may hold a password
		return misused(stderr, fmt.Errorf("unknown command %q", name), commands...)
	}
	return commands[i].run(args[1:], stdout, stderr)
}

func (c Command) run(args []string, stdout, stderr io.Writer) int {
	flags := flag.NewFlagSet(c.Name, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	run := c.Setup(flags)
	operands, err := parse(flags, args)
	if errors.Is(err, flag.ErrHelp) {
		fmt.Fprint(stdout, usage(c))
		return 0
	} else if err != nil {
		return misused(stderr, err, c)
	}
	var status ExitStatus
	if err := run(operands, stdout, stderr); err != nil && !errors.As(err, &status) {
		fmt.Fprintf(stderr, "weir: %s\n", strings.TrimPrefix(err.Error(), "weir: "))
		return int(ExitFailure)
	}
	return int(status)
}

// negativeNumber matches an operand that looks like a flag.
var negativeNumber = regexp.MustCompile(`^-\d`)

func parse(flags *flag.FlagSet, args []string) (operands []string, err error) {
	for {
		if len(args) > 0 && negativeNumber.MatchString(args[0]) {
			args = slices.Concat([]string{"--"}, args)
		}
		if err := flags.Parse(args); err != nil || flags.NArg() == 0 {
			return operands, err
		}
		operands, args = append(operands, flags.Arg(0)), flags.Args()[1:]
	}
}

func misused(stderr io.Writer, err error, commands ...Command) int {
	fmt.Fprintf(stderr, "weir: %v\n%s", err, usage(commands...))
	return int(ExitFailure)
}

func usage(commands ...Command) string {
	text := "Usage:\n"
	for _, c := range commands {
		text += "  " + strings.TrimSpace(c.Usage) + "\n"
	}
	return text
}
