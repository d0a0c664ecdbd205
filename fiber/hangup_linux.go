package weirfiber

import (
	"crypto/tls"
	"syscall"

	"golang.org/x/sys/unix"
)

// HungUp asks the kernel, since fasthttp does not watch a connection while its handler runs.
func (x *exchange) HungUp() bool {
	conn := x.server.Conn()
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return false
	}
	var events int
	raw, err := socket.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) { events, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLRDHUP}}, 0) })
	}
	return err != nil || events > 0
}
