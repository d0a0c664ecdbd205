// Package replay is the command "weir replay", which runs access logs through the real
// limiters on the logs' own clock.
//
// Package accesslog gives the requests in order of time. A run finds each one's client,
// adds it to a census of peaks, and shows it to the gate, whose decisions go to a trial
// for each limiter. At the end those become a report, which is printed as text or JSON.
package replay

import (
	"encoding/json"
	"errors"
	"flag"
	"io"

	"github.com/weir/weir/cmd/internal/accesslog"
	"github.com/weir/weir/cmd/internal/cli"
)

// Command is "weir replay".
var Command = cli.Command{
	Name: "replay",
	Usage: `weir replay [-limits FILE | -rate RATE] [-trusted-proxies N] [-json] LOG...
        Show how fast the clients in access logs went, suggest a rate, and say whom
        limits would have refused. A LOG may be in gzip, or - for standard input.
        -limits           try the limiters and routes in FILE
        -rate             try one rate for each address, as in 60/min
        -trusted-proxies  how many proxies stood before the server that wrote the logs;
                          the default is what FILE says, or else 0
        -json             print one JSON object`,
	Setup: setup,
}

// settings are the flags. One that was not given is nil.
type settings struct {
	file, rate, proxies *string
}

func setup(flags *flag.FlagSet) func(paths []string, stdout, stderr io.Writer) error {
	var s settings
	for name, value := range map[string]**string{"limits": &s.file, "rate": &s.rate, "trusted-proxies": &s.proxies} {
		flags.Func(name, "", func(text string) error {
			if *value != nil {
				return errors.New("the flag is given twice")
			}
			*value = &text
			return nil
		})
	}
	asJSON := flags.Bool("json", false, "")
	return func(paths []string, stdout, stderr io.Writer) error {
		r, err := replay(s, paths, stderr)
		if err != nil {
			return err
		}
		if *asJSON {
			encoder := json.NewEncoder(stdout)
			encoder.SetIndent("", "  ")
			return encoder.Encode(r)
		}
		_, err = io.WriteString(stdout, r.text())
		return err
	}
}

func replay(s settings, paths []string, stderr io.Writer) (*report, error) {
	r, err := newRun(s)
	if err != nil {
		return nil, err
	}
	in, err := open(paths)
	if err != nil {
		return nil, err
	}
	defer in.close()
	bar := newProgress(stderr, in.size())
	defer bar.erase()
	series, err := accesslog.Read(bar.reading(in.logs), r.want())
	if err != nil {
		return nil, err
	}
	defer series.Close()
	if err := series.Each(bar.playing(series.Requests(), r.play)); err != nil {
		return nil, err
	}
	return r.report(series.Summary), nil
}
