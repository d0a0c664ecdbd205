package spec

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir/weir/config/internal/keyfile"
	"github.com/weir/weir/config/internal/yamltree"
)

func readKeysFile(v yamltree.Value) (Setting, error) {
	path, err := v.Text()
	if err == nil && (path == "" || strings.ContainsFunc(path, isUnprintable)) {
		err = v.Errorf("%v is not the name of a file", v)
	}
	return Setting{Text: path}, err
}

// KeysPath returns where l's keys file is, or "" if it has none.
func (f *File) KeysPath(l *Limiter) string {
	path := l.settings["keys_file"].Text
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(f.Name), path)
}

// KeysPaths returns where the keys files are, each once.
func (f *File) KeysPaths() (paths []string) {
	for _, l := range f.Limiters {
		if path := f.KeysPath(l); path != "" && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// ReadKeys reads the keys files, and returns their content by path. Its error is a [Problems].
func (f *File) ReadKeys() (map[string]*keyfile.Keys, error) {
	all := map[string]*keyfile.Keys{}
	var problems Problems
	for _, path := range f.KeysPaths() {
		keys, more := f.ReadKeysFile(path)
		if all[path], problems = keys, append(problems, more...); len(problems) >= maxProblems {
			break
		}
	}
	if problems != nil {
		return nil, problems
	}
	return all, nil
}

// ReadKeysFile reads one of the [File.KeysPaths].
func (f *File) ReadKeysFile(path string) (*keyfile.Keys, Problems) {
	users := slices.DeleteFunc(slices.Clone(f.Limiters), func(l *Limiter) bool { return f.KeysPath(l) != path })
	file, err := os.Open(path)
	if err != nil {
		return nil, Problems{{f.Name, users[0].settings["keys_file"].Line, fmt.Sprintf("limiter %q: keys_file: %v", users[0].Name, err)}}
	}
	defer file.Close()
	// Limiters that share a file need not all list each plan.
	plans := Plans{}
	for _, l := range users {
		maps.Copy(plans, l.Plans())
	}
	keys, mistakes := keyfile.Read(file, plans.checkListed)
	var problems Problems
	for _, m := range mistakes {
		problems = append(problems, Problem{path, m.Line, m.Err.Error()})
	}
	return keys, problems
}

func (p Plans) checkListed(plan string) error {
	if _, ok := p[plan]; ok {
		return nil
	}
	return notAPlan{p, plan}
}

// A notAPlan finds its words late, since most are never shown.
type notAPlan struct {
	plans Plans
	text  string
}

func (e notAPlan) Error() string {
	const unknown = "what follows the key is not a plan of any limiter that uses this file; "
	switch {
	case strings.Contains(e.text, "="):
		return unknown + `a line is KEY [PLAN] [customer=NAME] [from=DATE]`
	case Nearest(e.text, []string{keyfile.Suspended}) != "":
		return unknown + `did you mean "suspended"?`
	case len(e.plans) == 0:
		return unknown + "list it under plans, or put a # before a comment"
	}
	return unknown + yamltree.Clip(suggest(e.text, slices.Sorted(maps.Keys(e.plans))...))
}
