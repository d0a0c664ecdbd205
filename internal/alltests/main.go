// Command alltests runs every test, and ends by saying which were skipped and why.
// Plain go test shows a skip only with -v, among the lines of all that passed.
//
//	go run ./internal/alltests [packages] [flags of go test]
//
// With no packages it tests the whole workspace. A test that lacks a program should
// begin its skip message with "PROGRAM is not on PATH", to be listed under that name.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
)

func main() {
	if err := run(os.Args[1:], os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "alltests: go test:", err)
		os.Exit(1)
	}
}

func run(args []string, stdout, stderr io.Writer) error {
	if len(args) == 0 || strings.HasPrefix(args[0], "-") {
		args = append([]string{"work"}, args...)
	}
	cmd := exec.Command("go", append([]string{"test", "-json"}, args...)...)
	cmd.Stderr = stderr
	events, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	return errors.Join(summarize(events, stdout), cmd.Wait())
}
