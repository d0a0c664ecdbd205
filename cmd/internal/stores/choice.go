package stores

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Choose returns the store that -store asks for, or else $WEIR_STORE, and the name of that
// source. A location of "" means the default, which for quotas is [Beside] the file.
func Choose(flag string) (location, source string) {
	// A secret that is mounted from a file often ends with a line break.
	if location = strings.TrimSpace(flag); location != "" {
		return location, "-store"
	}
	return strings.TrimSpace(os.Getenv("WEIR_STORE")), "WEIR_STORE"
}

// Beside returns the path of the SQLite file that keeps the quotas of a file of limits by default.
func Beside(file string) string { return filepath.Join(filepath.Dir(file), "weir.db") }

// MissingFile returns the path of the SQLite file that a location names, if opening would make it.
func MissingFile(location, file string) (path string, isMissing bool) {
	if scheme, rest, _ := strings.Cut(location, ":"); location == "" {
		path = Beside(file)
	} else if path = strings.TrimPrefix(rest, "//"); !strings.EqualFold(scheme, "sqlite") || !isPlainPath(path) {
		return "", false
	}
	_, err := os.Stat(path)
	return path, errors.Is(err, fs.ErrNotExist)
}
