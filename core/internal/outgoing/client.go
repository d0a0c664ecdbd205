package outgoing

import (
	"strings"

	"github.com/weir/weir/core/internal/clientkey"
	"github.com/weir/weir/core/internal/rates"
)

// A call's client is a custom key: the host, then for a part a slash and its name, then
// for a limiter's own key a space and that. No host holds a slash or a space.

// SetClient makes key the client at host. If keyed, it holds the limiter's own key.
func SetClient(key *clientkey.Key, host string, keyed bool) {
	if keyed && key.Text() != "" {
		host += " " + key.Text()
	}
	key.SetText(clientkey.Custom, host)
}

// WithoutHost returns the limiter's own key in a client's, else the host.
func WithoutHost(text string) string { return text[strings.IndexByte(text, ' ')+1:] }

// Narrowness ranks a client: nil, everyone, a host, or a key at a host.
func Narrowness(key *clientkey.Key) int {
	switch {
	case key == nil:
		return 0
	case key.Kind() == clientkey.Everyone:
		return 1
	case !strings.Contains(key.Text(), " "):
		return 2
	}
	return 3
}

// clientOf returns the client for a part of the API, or nil for "".
func (c *call) clientOf(part string) *clientkey.Key {
	if part == "" {
		return nil
	}
	key := new(clientkey.Key)
	key.SetText(clientkey.Custom, c.host+"/"+part+strings.TrimPrefix(c.client.Text(), c.host))
	return key
}

// Unlimited is the rate of a part, which is only ever paused.
var Unlimited = func() *rates.Prepared {
	rate := rates.Counted(rates.Unlimited, 0, 0, 0)
	prepared, _ := rate.Prepare() // it is valid
	return prepared
}()
