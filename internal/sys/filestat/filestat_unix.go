//go:build unix

package filestat

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Dir is an open folder, in which a name is found without walking its path again.
type Dir struct{ fd int }

// OpenDir opens a folder, and not a link to one.
func OpenDir(path string) (Dir, error) {
	for {
		fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if !errors.Is(err, unix.EINTR) {
			return Dir{fd}, err
		}
	}
}

// Close releases the folder.
func (d Dir) Close() { unix.Close(d.fd) }

// Names lists the folder, in no order.
func (d Dir) Names() (names []string, err error) {
	var buffer [8192]byte
	for {
		n, err := unix.ReadDirent(d.fd, buffer[:])
		switch {
		case errors.Is(err, unix.EINTR):
		case n <= 0:
			return names, err
		default:
			_, _, names = unix.ParseDirent(buffer[:n], -1, names)
		}
	}
}

// ReadStart returns as much of one of the folder's files as fits in buffer. It returns nothing for a link or after an
// error, and never waits on a named pipe.
func (d Dir) ReadStart(name string, buffer []byte) []byte {
	const flags = unix.O_RDONLY | unix.O_NOFOLLOW | unix.O_NONBLOCK | unix.O_CLOEXEC
	fd, err := unix.Openat(d.fd, name, flags|keepAccessTime, 0)
	if errors.Is(err, unix.EPERM) {
		fd, err = unix.Openat(d.fd, name, flags, 0)
	}
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	n, _ := unix.Read(fd, buffer)
	return buffer[:max(n, 0)]
}

// Lstat describes the file at path, and follows no link at its end.
func Lstat(path string) (Stat, error) { return Dir{unix.AT_FDCWD}.Lstat(path) }

// Lstat describes one of the folder's entries.
func (d Dir) Lstat(name string) (Stat, error) {
	var raw unix.Stat_t
	err := unix.Fstatat(d.fd, name, &raw, unix.AT_SYMLINK_NOFOLLOW)
	for errors.Is(err, unix.EINTR) {
		err = unix.Fstatat(d.fd, name, &raw, unix.AT_SYMLINK_NOFOLLOW)
	}
	if err != nil {
		return Stat{}, err
	}
	mode := fs.FileMode(raw.Mode & 0o777)
	switch raw.Mode & unix.S_IFMT {
	case unix.S_IFREG:
	case unix.S_IFDIR:
		mode |= fs.ModeDir
	case unix.S_IFLNK:
		mode |= fs.ModeSymlink
	default:
		mode |= fs.ModeIrregular
	}
	if raw.Mode&unix.S_ISUID != 0 {
		mode |= fs.ModeSetuid
	}
	if raw.Mode&unix.S_ISGID != 0 {
		mode |= fs.ModeSetgid
	}
	if raw.Mode&unix.S_ISVTX != 0 {
		mode |= fs.ModeSticky
	}
	return Stat{Mode: mode, Size: raw.Size, Modified: raw.Mtim.Nano(), Changed: raw.Ctim.Nano(), Inode: raw.Ino}, nil
}

// Shared reports whether a file has another name, and so would still take up its room without this one.
func Shared(info fs.FileInfo) bool {
	raw, ok := info.Sys().(*syscall.Stat_t)
	return ok && raw.Nlink > 1
}

// CopyOwner gives f the owner of another file.
func CopyOwner(f *os.File, from fs.FileInfo) error {
	raw, ok := from.Sys().(*syscall.Stat_t)
	if !ok {
		return errors.ErrUnsupported
	}
	return f.Chown(int(raw.Uid), int(raw.Gid))
}
