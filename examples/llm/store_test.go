package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
)

func TestQuotasSurviveARestart(t *testing.T) {
	file := filepath.Join(t.TempDir(), "my quotas #1.db")
	for _, used := range []int{300, 600} {
		store, connection, err := openStore(t.Context(), "sqlite:"+file)
		if err != nil {
			t.Fatal(err)
		}
		g := start(t, instant, weir.WithStore(store), weir.WithStoreTimeout(time.Minute))
		g.spend("sk-trial-one", 300)
		g.wantUsed("sk-trial-one", map[string]int{"budget": used, "organisation": used})
		if err := connection.Close(); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := os.Stat(file); err != nil {
		t.Error(err)
	}
}

func TestAWrongStoreIsRefusedWithoutItsPassword(t *testing.T) {
	for address, want := range map[string]string{
		"":                                 "want sqlite:PATH",
		"sqlite:":                          "want sqlite:PATH",
		"mysql://weir:hunter2@db":          "want sqlite:PATH",
		"redis://weir:hunter2@db:port":     "malformed",
		"redis://weir:hunter2@db/first":    "database number",
		"sqlite:" + t.TempDir() + "/no/db": "unable to open",
	} {
		_, _, err := openStore(t.Context(), address)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q", address, err, want)
		}
	}
}
