package clientkey

import "net/http"

// Preflight reports whether r, an OPTIONS request whose key is k, is a browser's CORS
// preflight. If it is also to be counted, k becomes the client's budget for those.
//
// Anyone can send a preflight's headers to a handler that ignores the method. So a request
// with what a browser leaves out, a body or credentials, is none. Whether a custom key is
// a credential cannot be told, so it is counted as an address is.
func (s *Source) Preflight(r *http.Request, k *Key) (is, counted bool) {
	h := r.Header
	if h["Origin"] == nil || h["Access-Control-Request-Method"] == nil || r.ContentLength != 0 || h["Authorization"] != nil || h["Cookie"] != nil {
		return false, false
	}
	namesSite := s.Header == "Origin" || s.Header == "Host" || s.Header == "X-Forwarded-Host"
	if k.kind == User || k.kind == Ambiguous || k.kind == Header && !namesSite {
		return false, false
	}
	if counted = s.Kind == Address || k.kind == Custom; counted {
		k.setApart(preflights)
	}
	return true, counted
}

// IsPreflight reports whether k is a client's budget for preflights.
func (k *Key) IsPreflight() bool { return k.apart&preflights != 0 }
