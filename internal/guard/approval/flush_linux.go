package approval

import "golang.org/x/sys/unix"

func discardTyped(fd uintptr) { _ = unix.IoctlSetInt(int(fd), unix.TCFLSH, unix.TCIFLUSH) }
