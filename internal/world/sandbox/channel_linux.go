package sandbox

import (
	"errors"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// A socket stays in the network that it was made in. So sockets are made inside, and passed out over this channel.

func openChannel(descriptor int) (*net.UnixConn, error) {
	file := os.NewFile(uintptr(descriptor), "sandbox")
	defer func() { _ = file.Close() }()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}

type socket interface {
	File() (*os.File, error)
	Close() error
}

// pass hands a socket over, and closes it here.
func pass(channel *net.UnixConn, s socket) error {
	file, err := s.File()
	if err = errors.Join(err, s.Close()); err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	raw, err := file.SyscallConn() // Fd would make the socket blocking, on both sides
	if err != nil {
		return err
	}
	controlErr := raw.Control(func(descriptor uintptr) {
		_, _, err = channel.WriteMsgUnix([]byte("socket"), unix.UnixRights(int(descriptor)), nil)
	})
	return errors.Join(controlErr, err)
}

// receive takes a socket, or the reason why there is none.
func receive[T any](channel *net.UnixConn, open func(*os.File) (T, error)) (none T, err error) {
	text, rights := make([]byte, 512), make([]byte, unix.CmsgSpace(4))
	textLength, rightsLength, _, _, err := channel.ReadMsgUnix(text, rights)
	if err != nil {
		return none, err
	}
	messages, err := unix.ParseSocketControlMessage(rights[:rightsLength])
	if err != nil || len(messages) == 0 {
		return none, errors.New(string(text[:textLength]))
	}
	descriptors, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return none, err
	}
	file := os.NewFile(uintptr(descriptors[0]), "socket")
	defer func() { _ = file.Close() }()
	return open(file)
}
