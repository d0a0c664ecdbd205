package clientkey_test

import (
	"net/netip"
	"testing"

	"github.com/weir/weir/core/internal/clientkey"
)

func TestEachBudgetHasItsOwnHashAndDigest(t *testing.T) {
	keys := func() (all []clientkey.Key) {
		add := func(set func(*clientkey.Key)) {
			var k clientkey.Key
			set(&k)
			all = append(all, k, k.Tally())
			for _, route := range [][2]string{{"GET", "/a"}, {"POST", "/a"}, {"GET", "/b"}, {"GET", ""}} {
				narrowed := k
				narrowed.SetRoute(route[0], route[1])
				all = append(all, narrowed, narrowed.Tally())
			}
		}
		for _, kind := range []clientkey.Kind{clientkey.User, clientkey.Header, clientkey.Custom} {
			for _, text := range []string{"", "a", "/a"} {
				add(func(k *clientkey.Key) { k.SetText(kind, text) })
			}
		}
		for _, text := range []string{"", "0.0.0.0", "0.0.0.1", "::", "1::"} {
			addr, _ := netip.ParseAddr(text)
			add(func(k *clientkey.Key) { k.SetAddress(addr, 64) })
		}
		add(func(k *clientkey.Key) { k.SetShared(clientkey.Everyone) })
		add(func(k *clientkey.Key) { k.SetShared(clientkey.AllAmbiguous) })
		return all
	}
	hashes, digests, again := map[uint64]bool{}, map[clientkey.Digest]bool{}, keys()
	for i, k := range keys() {
		if hashes[k.Hash()] || digests[k.Digest()] || k.Hash() != again[i].Hash() {
			t.Errorf("%+v is another's, or differs from itself", k)
		}
		hashes[k.Hash()], digests[k.Digest()] = true, true
	}
}

func TestAClientHasOneLabelOnAllRoutes(t *testing.T) {
	var key clientkey.Key
	var whole, routed clientkey.Label
	key.SetText(clientkey.Header, "secret")
	whole.Set(&key)
	key.SetRoute("GET", "/a")
	if routed.Set(&key); routed.String() != whole.String() {
		t.Errorf("%v and %v", whole, routed)
	}
}
