package accesslog

import (
	"bytes"
	"cmp"
	"net/http"
	"time"

	"github.com/valyala/fastjson"
)

func (p *parser) parseJSON(line []byte, e *Entry) error {
	v, err := p.json.ParseBytes(line)
	if err != nil {
		return errJSON
	}
	// Caddy's other loggers repeat the request, as when it fails.
	logger := v.GetStringBytes("logger")
	switch {
	case v.Exists("request", "uri") && (logger == nil || bytes.HasPrefix(logger, []byte("http.log.access"))):
		return p.parseCaddy(v, e)
	case v.Exists("ClientAddr") || v.Exists("ClientHost"):
		return p.parseTraefik(v, e)
	case v.Exists("c-ip"):
		return p.fillFromCloudFront(func(name string) string { return text(v, name) }, e)
	case v.Exists("level") && (v.Exists("msg") || v.Exists("message")):
		return errMessage
	}
	return errOwnJSON
}

func text(v *fastjson.Value, key string) string { return string(v.GetStringBytes(key)) }

func (p *parser) parseCaddy(v *fastjson.Value, e *Entry) (err error) {
	if ts := v.Get("ts"); ts != nil && ts.Type() == fastjson.TypeNumber {
		e.Time = fromEpoch(ts.GetFloat64())
	} else if e.Time, err = p.parseTime(text(v, "ts")); err != nil {
		return err
	}
	r := v.Get("request")
	if err := e.setPeer(cmp.Or(text(r, "remote_ip"), text(r, "remote_addr"), text(r, "client_ip"))); err != nil {
		return err
	}
	e.Status, e.User = v.GetInt("status"), text(v, "user_id")
	e.Method, e.Host, e.Target = text(r, "method"), text(r, "host"), text(r, "uri")
	r.GetObject("headers").Visit(func(name []byte, values *fastjson.Value) {
		for _, value := range values.GetArray() {
			if p.want.jsonHeader(name, value.GetStringBytes()) {
				e.addHeader(string(name), string(value.GetStringBytes()))
			}
		}
	})
	e.fallBackOn(text(r, "client_ip"))
	return nil
}

// fromEpoch reads seconds, milliseconds or nanoseconds, which are Caddy's choices. Among
// valid times their ranges do not overlap. A float holds a time to the microsecond.
func fromEpoch(n float64) time.Time {
	for _, perSecond := range []float64{1, 1e3, 1e9} {
		if n >= 0 && n < float64(lastTime.Unix())*perSecond {
			return time.UnixMicro(int64(n*(1e6/perSecond) + 0.5)).UTC()
		}
	}
	return lastTime
}

func (p *parser) parseTraefik(v *fastjson.Value, e *Entry) (err error) {
	if e.Time, err = p.parseTime(cmp.Or(text(v, "StartLocal"), text(v, "StartUTC"), text(v, "time"))); err != nil {
		return err
	}
	// ClientHost is the peer, or X-Forwarded-For if the peer is trusted.
	clientHost := text(v, "ClientHost")
	if peer := text(v, "ClientAddr"); peer != "" {
		err = e.setPeer(peer)
	} else if e.Peer = lastAddress(clientHost); !e.Peer.IsValid() {
		err = errPeer
	}
	e.Status, e.User = v.GetInt("DownstreamStatus"), text(v, "ClientUsername")
	e.Method, e.Target = text(v, "RequestMethod"), text(v, "RequestPath")
	e.Host = cmp.Or(text(v, "RequestAddr"), text(v, "RequestHost"))
	v.GetObject().Visit(func(key []byte, value *fastjson.Value) {
		if name, ok := bytes.CutPrefix(key, []byte("request_")); ok {
			if name := http.CanonicalHeaderKey(string(name)); p.want.jsonHeader([]byte(name), value.GetStringBytes()) {
				e.addHeader(name, string(value.GetStringBytes()))
			}
		}
	})
	e.fallBackOn(clientHost)
	return err
}

// fallBackOn takes the server's own idea of the client for X-Forwarded-For, if the log
// leaves that header out.
func (e *Entry) fallBackOn(client string) {
	if parseAddress(client) != e.Peer && !e.Has(ForwardedFor) {
		e.addHeader(ForwardedFor, client)
	}
}
