package docs_test

import (
	"database/sql"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	_ "modernc.org/sqlite"

	weir "github.com/weir/weir/core"
	weirhttp "github.com/weir/weir/nethttp"
	weirsql "github.com/weir/weir/sql"
)

func TestPaidAPI(t *testing.T) {
	t.Chdir(t.TempDir())
	ctx, mux := t.Context(), http.NewServeMux()
	issued := func(key string) bool { return key == "sk-ann" || key == "sk-bob" }
	generate := func(http.ResponseWriter, *http.Request) int { return 3_000_000 }

	db, err := sql.Open("sqlite", "app.db?_journal_mode=WAL&_synchronous=FULL&_busy_timeout=5000") // modernc.org/sqlite
	if err != nil {
		log.Fatal(err)
	}
	store, err := weirsql.Open(ctx, db, weirsql.SQLite) // or weirsql.Postgres
	if err != nil {
		log.Fatal(err)
	}
	// issued is a func(key string) bool. Any other key, or none, gets 401.
	limits := weir.NewRegistry(weir.WithStore(store), weir.WithTrustedProxies(0), weir.ByBearer(), weir.WithKnownKeys(issued))

	limits.For("requests").Rate(weir.Window(60, time.Minute).And(weir.InFlight(4))).MustRegister()
	limits.For("tokens").Rate(weir.Calendar(5_000_000, weir.Monthly, time.Time{})).With(weir.WithMeter("tokens")).MustRegister()

	chat := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		weir.Meter(r.Context(), "tokens", generate(w, r)) // what it really cost
	})
	mux.Handle("POST /v1/chat", weirhttp.Named(limits, "requests", "tokens")(chat))

	defer db.Close()
	var got []int
	for _, key := range []string{"sk-ann", "sk-ann", "sk-ann", "sk-bob", "sk-made-up", ""} {
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/v1/chat", nil)
		r.Header.Set("Authorization", "Bearer "+key)
		mux.ServeHTTP(w, r)
		got = append(got, w.Code)
	}
	if want := []int{200, 200, 429, 200, 401, 401}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	usage, err := limits.MustSelect("tokens")[0].Client("sk-bob").Usage(ctx)
	if err != nil || usage.Rates[0].Used != 3_000_000 {
		t.Errorf("got %+v and %v, want 3000000 used", usage, err)
	}
}
