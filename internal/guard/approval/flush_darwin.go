package approval

import "golang.org/x/sys/unix"

func discardTyped(fd uintptr) { _ = unix.IoctlSetPointerInt(int(fd), unix.TIOCFLUSH, unix.TCIFLUSH) }
