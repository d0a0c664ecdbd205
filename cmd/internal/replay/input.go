package replay

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/weir/weir/cmd/internal/accesslog"
)

// An input is the open logs of one run.
type input struct {
	logs  []accesslog.Log
	files []*os.File    // those to close
	infos []fs.FileInfo // of each log
}

func open(paths []string) (*input, error) {
	if len(paths) == 0 {
		return nil, errors.New("replay needs an access log, or - for standard input")
	}
	in := new(input)
	for _, path := range paths {
		name := printable(path)
		if path == "-" {
			name = "standard input"
		}
		if err := in.add(path, name); err != nil {
			in.close()
			if pathErr := new(fs.PathError); errors.As(err, &pathErr) {
				err = pathErr.Err // without the path as it was given
			}
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return in, nil
}

func (in *input) add(path, name string) (err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return err
		}
		in.files = append(in.files, file)
	}
	info, err := file.Stat()
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return errors.New("it is a directory; name the logs in it")
	case slices.ContainsFunc(in.infos, func(other fs.FileInfo) bool { return os.SameFile(info, other) }):
		return errors.New("the log is given twice, which would double every count")
	}
	in.logs, in.infos = append(in.logs, accesslog.Log{Name: name, Content: file}), append(in.infos, info)
	return nil
}

func (in *input) close() {
	for _, file := range in.files {
		file.Close()
	}
}

// size is the bytes of all the logs, or -1 if one is a pipe.
func (in *input) size() (total int64) {
	for _, info := range in.infos {
		if !info.Mode().IsRegular() {
			return -1
		}
		total += info.Size()
	}
	return total
}
