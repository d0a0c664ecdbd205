package stores

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// An outage is an error that a wait may cure.
type outage struct{ error }

// checkRedis returns nil for a server that can be the store.
func checkRedis(ctx context.Context, client *redis.Client) error {
	// A read shows more than PING: a node of a cluster refuses keys of different slots.
	switch err := client.MGet(ctx, "weir:a", "weir:b").Err(); {
	case err == nil || redis.IsPermissionError(err) && !strings.Contains(err.Error(), "select") || redis.HasErrorPrefix(err, "MASTERDOWN"):
		return checkRole(ctx, client)
	case redis.HasErrorPrefix(err, "CROSSSLOT"):
		return errors.New("this is a node of a cluster, so write redis+cluster://")
	case redis.HasErrorPrefix(err, "unknown command"):
		return fmt.Errorf("this server keeps no data, as on a Sentinel's port; name the primary, or write redis+sentinel://HOST/NAME: %w", err)
	case isMistake(err):
		return err
	default:
		if mistake := checkScheme(client.Options()); mistake != nil {
			return mistake
		}
		return outage{err}
	}
}

func isMistake(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return untrusted || redis.IsAuthError(err) || redis.IsPermissionError(err) ||
		redis.HasErrorPrefix(err, "DB index") || redis.HasErrorPrefix(err, "AUTH") || redis.HasErrorPrefix(err, "SELECT")
}

// checkRole asks with HELLO, which unlike ROLE and INFO needs no permission. A server that
// lacks it passes.
func checkRole(ctx context.Context, client *redis.Client) error {
	hello := redis.NewMapStringInterfaceCmd(ctx, "hello")
	if client.Process(ctx, hello) == nil && hello.Val()["role"] == "replica" {
		return errors.New("this is a replica, which cannot keep counts; name the primary")
	}
	return nil
}

// probePatience is how long a server that did not answer gets to answer in the other way.
const probePatience = 2 * time.Second

// checkScheme tells a port that wants the other scheme from a proxy whose server is down.
// Both hang up or stay silent, so it tries the other, and sends no secret.
func checkScheme(options *redis.Options) error {
	conn, err := net.DialTimeout(options.Network, options.Addr, probePatience)
	if err != nil {
		return nil
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(probePatience)) // it fails only on a closed connection
	switch {
	case options.TLSConfig == nil && answersTLS(conn, options.Addr):
		return errors.New("this port speaks TLS; write rediss:// in place of redis://")
	case options.TLSConfig != nil && answersPlainly(conn):
		return errors.New("this port does not speak TLS; name one that does, or write redis:// in place of rediss://")
	}
	return nil
}

func answersTLS(conn net.Conn, addr string) bool {
	host, _, _ := net.SplitHostPort(addr)
	secure := tls.Client(conn, &tls.Config{ServerName: host})
	_ = secure.Handshake() // a cipher is agreed before any certificate is judged
	return secure.ConnectionState().CipherSuite != 0
}

func answersPlainly(conn net.Conn) bool {
	var first [1]byte
	_, _ = io.WriteString(conn, "PING\r\n") // if it fails, so does the read
	_, err := conn.Read(first[:])
	return err == nil && (first[0] == '+' || first[0] == '-')
}
