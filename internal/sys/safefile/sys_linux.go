package safefile

import (
	"errors"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

func open(path string) (*os.File, error) { return openat2(path, gently, openStepwise) }

func openFolder(path string) (*os.File, error) {
	return openat2(path, unix.O_DIRECTORY, openFolderStepwise)
}

func openat2(path string, flags uint64, fallback func(string) (*os.File, error)) (*os.File, error) {
	how := unix.OpenHow{Flags: flags | unix.O_CLOEXEC | unix.O_LARGEFILE, Resolve: unix.RESOLVE_NO_SYMLINKS}
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &how)
	switch {
	case err == nil:
		return os.NewFile(uintptr(fd), path), nil
	case errors.Is(err, unix.ENOSYS), errors.Is(err, unix.EPERM), errors.Is(err, unix.EINTR):
		return fallback(path) // an old kernel, a container's filter or a signal
	case errors.Is(err, unix.ELOOP):
		err = ErrLink
	case errors.Is(err, unix.ENOTDIR):
		err = ErrNotFolder
	}
	return nil, pathError(path, err)
}

// hasNoLink reports whether an absolute path is known to pass through no symbolic link, as far as it exists.
func hasNoLink(path string) bool {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err == nil {
		unix.Close(fd)
	}
	return err == nil || errors.Is(err, unix.ENOENT)
}

// copyXattrs copies extended attributes, which hold access control lists and security labels.
func copyXattrs(to, from *os.File) error {
	buf := make([]byte, 64<<10) // the kernel's limit for the list, and for each value
	n, err := unix.Flistxattr(int(from.Fd()), buf)
	if errors.Is(err, unix.ENOTSUP) {
		return nil
	} else if err != nil {
		return err
	}
	for name := range strings.FieldsFuncSeq(string(buf[:n]), func(r rune) bool { return r == 0 }) {
		if n, err = unix.Fgetxattr(int(from.Fd()), name, buf); err != nil {
			return err
		}
		if err := unix.Fsetxattr(int(to.Fd()), name, buf[:n], 0); err != nil {
			return err
		}
	}
	return nil
}
