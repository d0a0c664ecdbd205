package doctor

import (
	"net/http"
	"net/netip"
	"reflect"

	"github.com/weir/weir/core/internal/clientip"
	"github.com/weir/weir/core/internal/clientkey"
)

var symptomOf = [...]Symptom{
	clientip.Untrusted: ProxyUntrusted, clientip.Short: ChainShort, clientip.Junk: ChainJunk, clientip.Rewritten: AddressRewritten,
}

// NoteDoubt notes a doubt about a client's address, which must not be None.
func (d *Doctor) NoteDoubt(doubt clientip.Doubt) { d.Note(symptomOf[doubt], "") }

// LookForProxy notes a request from peer that seems to have come through a proxy. lazy may be nil.
func (d *Doctor) LookForProxy(r *http.Request, peer netip.Addr, lazy clientkey.HeaderLoader) {
	if lazy != nil && clientip.MayBeProxy(peer) {
		for _, name := range clientip.ForwardingHeaders {
			lazy.LoadHeader(r, name)
		}
	}
	if clientip.LooksProxied(r, peer) {
		d.Note(ProxyIgnored, "")
	}
}

// NoteStrayUser notes what was found in place of a user's id. Text there is a token.
func (d *Doctor) NoteStrayUser(stray any) {
	if _, isText := stray.(string); isText {
		d.Note(UserNotAnID, "JWT")
	} else {
		d.Note(UserNotAnID, reflect.TypeOf(stray).String())
	}
}
