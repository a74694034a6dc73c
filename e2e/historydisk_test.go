//go:build linux

package e2e

import (
	"os"
	"syscall"
	"testing"
)

// onSmallDisk runs a script in a mount namespace of its own, in which dir is a file system of 4 MiB.
func (b jobBox) onSmallDisk(dir, script string) string {
	b.Helper()
	run := func(script string) ([]byte, error) {
		cmd := b.command("sh", "-ec", "mkdir -p "+dir+"; mount -t tmpfs -o size=4m tmpfs "+dir+"; "+script)
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags: syscall.CLONE_NEWUSER, Unshareflags: syscall.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		return cmd.CombinedOutput()
	}
	if out, err := run("true"); err != nil {
		b.Skipf("a small disk needs user namespaces and the program mount (%v: %s)", err, out)
	}
	out, err := run(script)
	if err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	return string(out)
}

func TestAnUndoThatFillsTheDiskIsFinishedByTheNext(t *testing.T) {
	b := newJobBox(t)
	b.contains(b.onSmallDisk("small", `cd small; mkdir d; for i in $(seq 300); do echo $i >d/$i; done
		belay exec --quiet --sandbox none --script `+b.script("steps", "rm -r d")+` go
		head -c 3600000 /dev/zero >filler; belay undo --yes >/dev/null || true
		rm filler; belay undo --yes | grep -v restore; echo "$(cat d/* | sort -u | wc -l) of $(ls -A d | wc -l)"`),
		"undo_interrupted", "no space left", "Finishing the interrupted undo", "300 of 300")
}

func TestASnapshotThatFailsGivesTheDiskBack(t *testing.T) {
	b := newJobBox(t)
	run := "belay exec --sandbox none --script " + b.script("steps", "echo more >>a") + " go"
	b.contains(b.onSmallDisk("~/.belay", `head -c 6000000 /dev/urandom >big; `+run+`
		test $(du -sk ~/.belay | cut -f1) -lt 500; belay undo --yes || true; rm big; `+run+`; belay undo --yes; echo "$(wc -l <a) line"`),
		"no space left", "cannot be undone", "Reverted 1 file", "1 line")
}

func TestWithHomeOnAnotherFileSystemDeletedFilesComeBackOrAreNamed(t *testing.T) {
	b := newJobBox(t).committed()
	b.sh(`printf 'data/\n*.sqlite\n' >.git/info/exclude; mkdir data; echo rows >data/a.db; seq 60000 >dev.sqlite; truncate -s 300M data/huge
		git init -q lib; git -C lib -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m unpushed`)
	run := "belay exec --script " + b.script("steps", "find . -type f -delete") + " go || true"
	b.contains(b.onSmallDisk("~/.belay", run+`; belay undo --yes || echo "undo exited $?"
		echo "back:" $(cat data/a.db; wc -l <dev.sqlite; git -C lib log --format=%s; git fsck && git status --short)`),
		"no snapshot holds them: data/huge", "undo_incomplete", "undo exited 2", "back: rows 60000 unpushed ?? lib/")
}
