package approval

import "golang.org/x/sys/windows"

func discardTyped(fd uintptr) { _ = windows.FlushConsoleInputBuffer(windows.Handle(fd)) }
