package history

import "io/fs"

// soleName cannot tell here, where there is no sandbox to ask it.
func soleName(fs.FileInfo) bool { return false }
