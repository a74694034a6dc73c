package program

import (
	"slices"

	"github.com/belay/belay/internal/guard/shellparse"
)

// asksAboutItself reports whether the command only prints the program's version or usage, which needs
// no credential or socket. The spellings are per program: "shutdown -h" halts, "ssh help" connects,
// "docker run image --help" starts a container and "docker version" asks the daemon.
func (a *analysis) asksAboutItself() bool {
	args := a.cmd.Args[1:]
	if len(args) == 0 || a.cmd.Wraps || slices.ContainsFunc(args, func(w word) bool { return w.Dynamic || w.Found }) {
		return false
	}
	name := a.Args[0].Text
	topic, last := args[:len(args)-1], args[len(args)-1].Text
	if slices.ContainsFunc(topic, func(w word) bool { return !isSubcommand(w) }) {
		return false
	}
	container := shellparse.Among(name, "docker podman nerdctl docker-compose")
	client := container || shellparse.Among(name, "gh glab kubectl helm aws gcloud az")
	switch {
	case len(topic) == 0 && (shellparse.Among(last, "--version --help") || last == "-V" && shellparse.Among(name, "ssh sudo")):
		return true
	case client && args[0].Text == "help":
		return isSubcommand(args[len(args)-1])
	case len(topic) == 0:
		return client && last == "-h" || container && last == "-v" || last == "version" && shellparse.Among(name, "gh glab helm gcloud az docker-compose")
	case container && len(topic) == 1 && shellparse.Among(topic[0].Text, "compose buildx") && shellparse.Among(last, "version --version"):
		return true
	case last != "--help":
		return last == "-h" && name == "git" && len(topic) == 1
	case container:
		return len(topic) == 1 || len(topic) == 2 && shellparse.Among(topic[0].Text, "compose buildx container image network system volume")
	}
	return client || len(topic) == 1 && shellparse.Among(name, "git npm pnpm yarn cargo apt apt-get brew systemctl")
}
