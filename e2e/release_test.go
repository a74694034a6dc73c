//go:build e2e && linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/belay/belay/internal/sys/proc"
)

// The release is made from a clone of the last commit. So that it can share the build cache, it is built for this
// machine alone, without -trimpath, and with the clone mounted at the checkout's own path.
func TestBelayWorksWhenInstalledFromAPackageOrAClone(t *testing.T) {
	b := newJobBox(t)
	source, err := filepath.Abs("..")
	b.must(err)
	root := filepath.Dir(b.repo)
	build := exec.CommandContext(t.Context(), "unshare", "--map-root-user", "--mount", "sh", "-ec", `
		out=$PWD; git clone -q "file://$0" clone; mount --bind clone "$0"; cd "$0"
		GOBIN=$out/installed go install ./cmd/belay
		goreleaser check
		sed -e 's/goos: \[.*/goos: [linux]/' -e "s/goarch: \[.*/goarch: [$1]/" -e '/-trimpath/d' .goreleaser.yaml > "$out/here.yaml"
		goreleaser release --snapshot --config "$out/here.yaml"
		cp dist/*.deb "$out/belay.deb"
		mkdir "$out/archive"; tar -xf dist/*.tar.gz --strip-components 1 -C "$out/archive"
		cd "$out"; umount "$0"; mv clone gone`, source, runtime.GOARCH)
	build.Dir, build.Env = root, append(os.Environ(), "CGO_ENABLED=0", "GOFLAGS=-buildvcs=auto") // as Go has it unless told otherwise
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	commit := b.run("git", "-C", filepath.Join(root, "gone"), "rev-parse", "--short=7", "HEAD")[:7]
	b.env = proc.With(b.env, "PATH="+os.Getenv("PATH"))

	// The package goes into a root of its own, which has this machine's list of packages and seems to have AppArmor 4.
	image := filepath.Join(root, "package")
	dpkg := func(args ...string) {
		b.run("env", append([]string{
			"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "dpkg", "--root", image, "--log", os.DevNull, "--force-not-root", "--force-script-chrootless",
		}, args...)...)
	}
	b.run("sh", "-ec", `mkdir -p "$0/var/lib/dpkg" "$0/etc/apparmor.d/abi"; cd "$0"
		cp /var/lib/dpkg/status var/lib/dpkg; touch etc/apparmor.d/abi/4.0`, image)
	dpkg("--install", filepath.Join(root, "belay.deb"))
	b.contains(b.run("cat", filepath.Join(image, "etc/apparmor.d/belay")), "userns")

	for _, dir := range []string{"installed", "package/usr/bin", "archive"} {
		belay := filepath.Join(root, dir, "belay")
		b.contains(b.run(belay, "--version"), commit)
		b.contains(b.run(belay, "demo"), "Receipt: verified_success")
		b.failingProject()
		b.mock.Append(mendTheSum()...)
		b.parse(b.run(belay, "exec", "--output-format", "json", "--verify", "go test ./...", "fix the failing test")).want("receipt.outcome", "verified_success")
		if dir != "installed" {
			b.contains(b.run(belay, "fleet", "--version"), "belay-fleet", commit)
		}
	}

	share := filepath.Join(root, "package/usr/share")
	b.run("ls", filepath.Join(share, "doc/belay/docs/reference/settings.md"), filepath.Join(root, "archive/docs/reference/settings.md"))
	b.contains(b.run("zcat", filepath.Join(share, "man/man1/belay-job-start.1.gz"), filepath.Join(share, "man/man1/belay-fleet-worker.1.gz")), "--worktree", "--slots")
	b.contains(b.run("bash", "-ec", `source "$0"; complete -p belay`, filepath.Join(share, "bash-completion/completions/belay")), "__start_belay")
	if offered := b.run(filepath.Join(root, "package/usr/bin/belay"), "__complete", "job", "wa"); !strings.HasPrefix(offered, "wait\t") {
		t.Errorf("completion offered %q", offered)
	}

	dpkg("--remove", "belay")
	if left := b.run("find", image, "-name", "*belay*", "-not", "-path", "*/var/lib/dpkg/*"); left != "" {
		t.Errorf("removing the package left %s", left)
	}
}
