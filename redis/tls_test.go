package weirredis_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	weir "github.com/weir/weir/core"
	weirredis "github.com/weir/weir/redis"
)

// startTLSServer returns a server, a link to its TLS port, and options to use that.
func startTLSServer(t *testing.T) (*server, *link, redis.Options) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	must(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	file, port, roots := filepath.Join(t.TempDir(), "redis.pem"), freePort(t), x509.NewCertPool()
	must(t, os.WriteFile(file, both, 0o600))
	roots.AppendCertsFromPEM(both)

	s := startServer(t, fmt.Sprintf("tls-port %s\ntls-cert-file %q\ntls-key-file %[2]q\ntls-auth-clients no", port, file))
	network := startLink(t, "127.0.0.1:"+port)
	return s, network, redis.Options{Addr: network.addr, TLSConfig: &tls.Config{RootCAs: roots, ServerName: "127.0.0.1"}}
}

// fillPool leaves n idle connections in the client's pool.
func fillPool(t *testing.T, client *redis.Client, n int) {
	for range n {
		conn := client.Conn()
		defer conn.Close()
		must(t, conn.Ping(t.Context()).Err())
	}
}

func TestBalancerDropsIdleTLSConnections(t *testing.T) {
	t.Parallel()
	for name, drop := range map[string]func(*link){"closing them": (*link).closeAll, "in silence": (*link).forgetAll} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, network, options := startTLSServer(t)
			// There is no time to wait out the dead connections one after another.
			const idle, timeout = 40, time.Second
			options.PoolSize = 2 * idle
			client := closing(t, redis.NewClient(&options))
			a := limiter(weirredis.New(client), weir.Window(9, time.Hour), weir.WithStoreTimeout(timeout)).Key("a")
			awaitRecovery(t, a)
			wantLeft(t, a, 8)
			fillPool(t, client, idle)

			time.Sleep(600 * time.Millisecond)
			drop(network)
			wantLeft(t, a, 7)
			wantLeft(t, a, 6)
		})
	}
}

func TestDeadConnectionFailsNoLaterCall(t *testing.T) {
	t.Parallel()
	_, network, options := startTLSServer(t)
	options.PoolSize, options.ReadTimeout = 1, time.Second
	client := closing(t, redis.NewClient(&options))
	fillPool(t, client, 1)
	network.forgetAll()
	wantLeft(t, limiter(weirredis.New(client), weir.Window(9, time.Hour)).Key("a"), 8)
}

// Each round trip fits the timeout, and no two do.
func TestConnectingIsNoFailure(t *testing.T) {
	t.Parallel()
	s, network, options := startTLSServer(t)
	network.delay(450 * time.Millisecond)
	wantLeft(t, limiter(weirredis.New(s.client(options)), weir.Window(9, time.Hour), weir.WithStoreTimeout(800*time.Millisecond)).Key("a"), 8)
}
