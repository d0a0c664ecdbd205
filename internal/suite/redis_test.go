package suite

import (
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/labstack/echo/v4"

	weir "github.com/weir/weir/core"
	weirecho "github.com/weir/weir/echo"
	weirgin "github.com/weir/weir/gin"
	"github.com/weir/weir/internal/redisserver"
	weirhttp "github.com/weir/weir/nethttp"
	weirredis "github.com/weir/weir/redis"
)

// startReplicas returns three servers, each on another router. Their error
// handlers show the client all they are given, as careless ones do.
func startReplicas(t *testing.T, addr string, rate weir.Rate, opts ...weir.Option) (replicas []*httptest.Server) {
	limiter := func() *weir.Limiter {
		return weir.MustNew(rate, append([]weir.Option{
			weir.WithName(rate.String()), weir.WithStore(weirredis.New(redisserver.Connect(t, addr))), weir.WithLogger(slog.New(slog.DiscardHandler)),
		}, opts...)...)
	}
	ok := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})

	g := gin.New()
	g.GET("/", func(c *gin.Context) {
		if c.Next(); len(c.Errors) > 0 {
			c.String(c.Writer.Status(), "%s", c.Errors)
		}
	}, weirgin.Limit(limiter()), gin.WrapH(ok))

	e := echo.New()
	e.Debug = true
	e.GET("/", echo.WrapHandler(ok), weirecho.Limit(limiter()))

	for _, h := range []http.Handler{weirhttp.Limit(limiter())(ok), g, e} {
		s := httptest.NewServer(h)
		t.Cleanup(s.Close)
		replicas = append(replicas, s)
	}
	return replicas
}

// fetchFrom returns the status, and all the text of the response.
func fetchFrom(t *testing.T, s *httptest.Server) (status int, text string) {
	res, err := s.Client().Get(s.URL)
	if err != nil {
		t.Error(err)
		return 0, ""
	}
	defer res.Body.Close()
	body, _ := io.ReadAll(res.Body)
	return res.StatusCode, fmt.Sprint(res.Header, string(body))
}

func TestReplicasAdmitExactlyTheLimit(t *testing.T) {
	addr, _ := redisserver.Start(t)
	for _, rate := range []weir.Rate{
		weir.Window(100, time.Hour),
		weir.Bucket(1, time.Hour, 100),
		weir.Bucket(1, time.Hour, 500).And(weir.Window(100, time.Hour)),
	} {
		t.Run(rate.String(), func(t *testing.T) {
			replicas := startReplicas(t, addr, rate, weir.WithStoreTimeout(time.Minute))
			statuses, start := make(chan int), make(chan struct{})
			for i := range 1500 {
				go func() {
					<-start
					status, _ := fetchFrom(t, replicas[i%3])
					statuses <- status
				}()
			}
			close(start)
			got := map[int]int{}
			for range 1500 {
				got[<-statuses]++
			}
			if want := map[int]int{http.StatusOK: 100, http.StatusTooManyRequests: 1400}; !maps.Equal(got, want) {
				t.Errorf("the statuses are %v, want %v", got, want)
			}
		})
	}
}

func TestOutageShowsClientsNoError(t *testing.T) {
	addr, kill := redisserver.Start(t)
	kill()
	for policy, want := range map[weir.FailurePolicy][5]int{
		weir.FailLocal:  {200, 200, 429, 429, 429},
		weir.FailOpen:   {200, 200, 200, 200, 200},
		weir.FailClosed: {503, 503, 503, 503, 503},
	} {
		for _, body := range [][]weir.Option{nil, {weir.WithErrorHandlerBody()}} {
			for _, s := range startReplicas(t, addr, weir.Window(2, time.Hour), append(body, weir.WithFailure(policy), weir.WithStoreTimeout(20*time.Millisecond))...) {
				var got [5]int
				for i := range got {
					var text string
					got[i], text = fetchFrom(t, s)
					for _, secret := range []string{addr, "redis", "dial", "connection refused", "deadline"} {
						if strings.Contains(strings.ToLower(text), secret) {
							t.Errorf("%v: a response has %q in it: %s", policy, secret, text)
						}
					}
				}
				if got != want {
					t.Errorf("%v: the statuses are %v, want %v", policy, got, want)
				}
			}
		}
	}
}
