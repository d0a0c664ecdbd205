package docs_test

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/go-chi/chi/v5"
	"github.com/go-chi/jwtauth/v5"
	"github.com/gofiber/fiber/v3"
	"github.com/gofiber/fiber/v3/middleware/adaptor"
	"github.com/golang-jwt/jwt/v5"
	"github.com/golang-jwt/jwt/v5/request"
	echojwt "github.com/labstack/echo-jwt/v4"
	echojwt5 "github.com/labstack/echo-jwt/v5"
	"github.com/labstack/echo/v4"
	echo5 "github.com/labstack/echo/v5"

	weirchi "github.com/weir/weir/chi"
	weir "github.com/weir/weir/core"
	weirecho "github.com/weir/weir/echo"
	weirecho5 "github.com/weir/weir/echov5"
	weirfiber "github.com/weir/weir/fiber"
	weirgin "github.com/weir/weir/gin"
	weirhttp "github.com/weir/weir/nethttp"
)

func echoJWTSubject(r weir.Request) string {
	token, ok := r.Value("user").(*jwt.Token)
	if !ok {
		return ""
	}
	subject, _ := token.Claims.GetSubject()
	return subject
}

func usersEcho(secret []byte) http.Handler {
	e := echo.New()
	e.Use(echojwt.JWT(secret))
	e.Use(weirecho.Throttle(100, time.Minute, weir.ByUser(), weir.WithUser(echoJWTSubject)))
	e.GET("/", func(echo.Context) error { return nil })
	return e
}

func usersEcho5(secret []byte) http.Handler {
	e := echo5.New()
	e.Use(echojwt5.JWT(secret))
	e.Use(weirecho5.Throttle(100, time.Minute, weir.ByUser(), weir.WithUser(echoJWTSubject)))
	e.GET("/", func(*echo5.Context) error { return nil })
	return e
}

func jwtauthSubject(r weir.Request) string {
	_, claims, err := jwtauth.FromContext(r.Context())
	if err != nil { // an expired token still has claims
		return ""
	}
	subject, _ := claims["sub"].(string)
	return subject
}

func usersChi(secret []byte) http.Handler {
	auth := jwtauth.New("HS256", secret, nil)
	r := chi.NewRouter()
	r.Use(jwtauth.Verifier(auth))
	r.Use(weirchi.Throttle(100, time.Minute, weir.ByUser(), weir.WithUser(jwtauthSubject)))
	r.Use(jwtauth.Authenticator(auth))
	r.Get("/", func(http.ResponseWriter, *http.Request) {})
	return r
}

func verifiedSubject(r *http.Request, secret []byte) string {
	token, err := request.ParseFromRequest(r, request.BearerExtractor{},
		func(*jwt.Token) (any, error) { return secret, nil },
		request.WithParser(jwt.NewParser(jwt.WithValidMethods([]string{"HS256"}))))
	if err != nil {
		return ""
	}
	subject, _ := token.Claims.GetSubject()
	return subject
}

func usersGin(secret []byte) http.Handler {
	gin.SetMode(gin.TestMode)
	r := gin.New()
	r.Use(func(c *gin.Context) { weirgin.SetUser(c, verifiedSubject(c.Request, secret)) })
	r.Use(weirgin.Throttle(100, time.Minute, weir.ByUser()))
	r.GET("/", func(*gin.Context) {})
	return r
}

func usersHTTP(secret []byte) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /", func(http.ResponseWriter, *http.Request) {})
	limited := weirhttp.Throttle(100, time.Minute, weir.ByUser())(mux)
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		limited.ServeHTTP(w, weirhttp.SetUser(r, verifiedSubject(r, secret)))
	})
	return handler
}

func usersFiber(secret []byte) http.Handler {
	app := fiber.New()
	app.Use(func(c fiber.Ctx) error {
		weirfiber.SetUser(c, verifiedSubject(weirfiber.Request(c).Request, secret))
		return c.Next()
	})
	app.Use(weirfiber.Throttle(100, time.Minute, weir.ByUser()))
	app.Get("/", func(fiber.Ctx) error { return nil })
	return adaptor.FiberApp(app)
}

func TestUsersFromJWTs(t *testing.T) {
	secret := []byte("thirty-two bytes, only for tests")
	sign := func(key []byte, subject string, life time.Duration) string {
		claims := jwt.RegisteredClaims{Subject: subject, ExpiresAt: jwt.NewNumericDate(time.Now().Add(life))}
		token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString(key)
		if err != nil {
			t.Fatal(err)
		}
		return token
	}
	for _, c := range []struct {
		name      string
		build     func(secret []byte) http.Handler
		badStatus int  // of a request with a bad token
		limitsBad bool // by its address
	}{
		{"echo", usersEcho, http.StatusUnauthorized, false},
		{"echov5", usersEcho5, http.StatusUnauthorized, false},
		{"chi", usersChi, http.StatusUnauthorized, true},
		{"gin", usersGin, http.StatusOK, true},
		{"nethttp", usersHTTP, http.StatusOK, true},
		{"fiber", usersFiber, http.StatusOK, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			h := c.build(secret)
			check := func(what, token string, status int, remaining string) {
				t.Helper()
				w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil)
				r.Header.Set("Authorization", "Bearer "+token)
				h.ServeHTTP(w, r)
				if got := cmp.Or(w.Header().Get("X-RateLimit-Remaining"), "no count"); w.Code != status || got != remaining {
					t.Errorf("%s: got %d with %s left, want %d with %s", what, w.Code, got, status, remaining)
				}
			}
			check("ann", sign(secret, "ann", time.Hour), http.StatusOK, "99")
			check("ann with a new token", sign(secret, "ann", 2*time.Hour), http.StatusOK, "98")
			check("bob", sign(secret, "bob", time.Hour), http.StatusOK, "99")

			left := []string{"no count", "no count", "no count"}
			if c.limitsBad {
				left = []string{"99", "98", "97"}
			}
			check("an expired token", sign(secret, "ann", -time.Hour), c.badStatus, left[0])
			check("a token under another key", sign([]byte("not the secret"), "ann", time.Hour), c.badStatus, left[1])
			check("junk", "junk", c.badStatus, left[2])
			check("ann, who lost nothing to those", sign(secret, "ann", time.Hour), http.StatusOK, "97")
		})
	}
}
