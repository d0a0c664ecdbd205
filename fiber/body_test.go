package weirfiber_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gofiber/fiber/v3"

	weir "github.com/weir/weir/core"
	weirfiber "github.com/weir/weir/fiber"
)

const formType = "application/x-www-form-urlencoded"

// typed returns the lines of a request with that body.
func typed(contentType, body string) []string {
	return []string{"Content-Type: " + contentType, fmt.Sprint("Content-Length: ", len(body)), "", body}
}

func form(body string) []string { return typed(formType, body) }

func chunkedForm(body string) []string {
	return []string{"Content-Type: " + formType, "Transfer-Encoding: chunked", "", fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", len(body), body)}
}

func multipart(name, value string) []string {
	return typed("multipart/form-data; boundary=b", fmt.Sprintf("--b\r\nContent-Disposition: form-data; name=%q\r\n\r\n%s\r\n--b--\r\n", name, value))
}

// underEachBodyConfig serves a login that answers with the account that Fiber binds and
// the length of the password. The password "right" resets the account's limit of 1.
func underEachBodyConfig(t *testing.T, check func(*testing.T, *client)) {
	for name, config := range map[string]fiber.Config{
		"buffered": {},
		"streamed": {StreamRequestBody: true},
		"unparsed": {StreamRequestBody: true, DisablePreParseMultipartForm: true},
	} {
		t.Run(name, func(t *testing.T) {
			app, l := fiber.New(config), perHour(1, weir.ByField("email"))
			app.Post("/", weirfiber.Limit(perHour(100, weir.ByField("email"))), weirfiber.Limit(l), func(c fiber.Ctx) error {
				var login struct{ Email, Password string }
				if err := c.Bind().Body(&login); err != nil {
					return err
				}
				if login.Password == "right" {
					return l.Actor(weirfiber.Request(c)).Reset(c)
				}
				return c.SendString(fmt.Sprint(login.Email, " ", len(login.Password)))
			})
			check(t, dial(t, listen(t, app)))
		})
	}
}

func TestByFieldFindsTheAccountAndLeavesTheBody(t *testing.T) {
	underEachBodyConfig(t, func(t *testing.T, c *client) {
		for account, lines := range map[string][]string{
			"ann": form("email=ann"),
			"bob": chunkedForm("email=bob"),
			"cat": multipart("email", "cat"),
			"dan": typed("application/json", `{"email":"dan"}`),
		} {
			_, body := c.expect("200", "POST /", lines...)
			equal(t, "what the handler bound", body, account+" 0")
			c.expect("429", "POST /", form("email="+account)...)
		}
		c.expect("200 200", "POST /", form("email=eve&password=right")...)
		c.expect("200 200", "POST /", chunkedForm("email=eve&password=right")...)
	})
}

func TestALongBodySharesABudgetAndArrivesWhole(t *testing.T) {
	for _, send := range []func(string) []string{form, chunkedForm} {
		underEachBodyConfig(t, func(t *testing.T, c *client) {
			_, body := c.expect("200", "POST /", send("password="+strings.Repeat("x", 100_000)+"&email=ann")...)
			equal(t, "what the handler bound", body, "ann 100000")
			c.expect("429", "POST /", form("email=a&email=b")...)
		})
	}
}

func TestNamesThatOnlyFibersBinderReadsShareABudget(t *testing.T) {
	underEachBodyConfig(t, func(t *testing.T, c *client) {
		_, body := c.expect("200", "POST /", form("email=decoy1&email[]=ann")...)
		equal(t, "what the handler bound", body, "ann 0")
		c.expect("429", "POST /", form("email=decoy2&email[]=ann")...)
		c.expect("429", "POST /", multipart("em[]ail", "ann")...)
	})
}
