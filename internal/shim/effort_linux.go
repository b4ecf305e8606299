package shim

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// effortOf counts what a tree has done, and reports whether that can be known here.
func effortOf(leader int, members []member) (e effort, known bool) {
	output, _ := os.Readlink(procPath(leader, "fd/1")) // a process that has gone, here or below, counts for nothing
	sockets := map[uint64]bool{}
	for _, m := range members {
		e.cpu, e.started = e.cpu+m.cpu, max(e.started, m.Start)
		isCommand := false // the agent's own processes print to the log
		for _, fd := range numberedEntries(procPath(m.PID, "fd")) {
			target, _ := os.Readlink(procPath(m.PID, "fd/"+strconv.Itoa(fd)))
			isCommand = isCommand || fd == 1 && target != output
			var inode uint64
			if _, err := fmt.Sscanf(target, "socket:[%d]", &inode); err == nil {
				sockets[inode] = true
			}
		}
		if _, count, found := bytes.Cut(readSmall(nil, procPath(m.PID, "io")), []byte("wchar:")); found && isCommand {
			var written int64
			_, _ = fmt.Sscan(string(count), &written)
			e.written += written
		}
	}
	e.received = map[uint64]uint64{}
	if len(sockets) > 0 {
		for _, family := range []byte{unix.AF_INET, unix.AF_INET6} {
			countReceived(family, sockets, e.received)
		}
	}
	return e, true
}

// The parts of sock_diag(7) that are needed: the sizes of inet_diag_req_v2 and inet_diag_msg, and places in them.
const (
	diagRequestSize, diagMessageSize = 56, 72
	diagInodeOffset                  = 68
	diagInfo                         = 2 // INET_DIAG_INFO, whose value is a tcp_info
	tcpEstablished                   = 1
)

// countReceived stores how many bytes each of some sockets has received, if it is a TCP connection. A
// sandbox's connections count too, since its proxy is among the tree's processes. Where the kernel does not
// say, it stores nothing.
func countReceived(family byte, sockets map[uint64]bool, received map[uint64]uint64) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return
	}
	defer func() { _ = unix.Close(fd) }()
	request, _ := binary.Append(nil, binary.NativeEndian, struct { // its size is fixed
		unix.NlMsghdr
		Family, Protocol, Extensions, _ byte
		States                          uint32
		_                               [diagRequestSize - 8]byte
	}{
		NlMsghdr: unix.NlMsghdr{Len: unix.SizeofNlMsghdr + diagRequestSize, Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST | unix.NLM_F_DUMP},
		Family:   family, Protocol: unix.IPPROTO_TCP, Extensions: 1 << (diagInfo - 1), States: 1 << tcpEstablished,
	})
	if _, err := unix.Write(fd, request); err != nil {
		return
	}
	for buffer := make([]byte, 32<<10); ; {
		n, _, err := unix.Recvfrom(fd, buffer, unix.MSG_DONTWAIT) // the kernel has each part ready
		messages, _ := syscall.ParseNetlinkMessage(buffer[:max(n, 0)])
		if err != nil || len(messages) == 0 {
			return
		}
		for _, m := range messages {
			if m.Header.Type != unix.SOCK_DIAG_BY_FAMILY || len(m.Data) < diagMessageSize {
				return
			}
			if inode := uint64(binary.NativeEndian.Uint32(m.Data[diagInodeOffset:])); sockets[inode] {
				received[inode] = bytesReceived(m.Data[diagMessageSize:])
			}
		}
	}
}

// bytesReceived reads that count from the attributes of an inet_diag_msg.
func bytesReceived(attributes []byte) uint64 {
	const at = unix.SizeofRtAttr + int(unsafe.Offsetof(unix.TCPInfo{}.Bytes_received))
	for len(attributes) >= at+8 {
		size, kind := int(binary.NativeEndian.Uint16(attributes)), binary.NativeEndian.Uint16(attributes[2:])
		if kind == diagInfo && size >= at+8 {
			return binary.NativeEndian.Uint64(attributes[at:])
		}
		attributes = attributes[min(max((size+3)&^3, unix.SizeofRtAttr), len(attributes)):]
	}
	return 0
}
