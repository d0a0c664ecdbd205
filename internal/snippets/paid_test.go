package snippets_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	_ "modernc.org/sqlite"

	weir "github.com/weir/weir/core"
	weirhttp "github.com/weir/weir/nethttp"
	weirsql "github.com/weir/weir/sql"
)

func Example_paidAPI() {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		log.Fatal(err)
	}
	db.SetMaxOpenConns(1) // each connection would have a database of its own
	ctx, mux := context.Background(), http.NewServeMux()
	issued := func(key string) bool { return key == "sk-ann" || key == "sk-bob" }
	generate := func(http.ResponseWriter, *http.Request) int { return 3_000_000 }

	store, err := weirsql.Open(ctx, db, weirsql.SQLite) // db is your *sql.DB; or weirsql.Postgres
	if err != nil {
		log.Fatal(err)
	}
	// issued is a func(key string) bool. Any other key is limited by its address.
	limits := weir.NewRegistry(weir.WithStore(store), weir.WithTrustedProxies(0), weir.ByBearer(), weir.WithKnownKeys(issued))

	limits.For("requests").Rate(weir.Window(60, time.Minute).And(weir.InFlight(4))).MustRegister()
	limits.For("tokens").Rate(weir.Calendar(5_000_000, weir.Monthly, time.Time{})).With(weir.WithMeter("tokens")).MustRegister()

	chat := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		weir.Meter(r.Context(), "tokens", generate(w, r)) // what it really cost
	})
	mux.Handle("POST /v1/chat", weirhttp.Named(limits, "requests", "tokens")(chat))

	for _, key := range []string{"sk-ann", "sk-ann", "sk-ann", "sk-bob"} {
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/v1/chat", nil)
		r.Header.Set("Authorization", "Bearer "+key)
		mux.ServeHTTP(w, r)
		fmt.Println(key, w.Code)
	}
	// Output:
	// sk-ann 200
	// sk-ann 200
	// sk-ann 429
	// sk-bob 200
}
