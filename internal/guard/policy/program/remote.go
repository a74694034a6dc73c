package program

import (
	"net/url"
	"path"
	"strings"

	"github.com/belay/belay/internal/guard/shellparse"
)

// remote handles the programs that reach other machines, or the services of this one.
func (a *analysis) remote() bool {
	switch a.Name {
	case "curl":
		a.download(options{
			text:   "-X --request -A --user-agent -u --user -e --referer -m --max-time --connect-timeout --retry --retry-delay -w --write-out -r --range -C --url -x --proxy --resolve --data-raw --max-redirs --noproxy",
			reads:  "-H --header -d --data --data-binary --data-urlencode --json -F --form -T --upload-file -K --config -b --cookie -E --cert --key --cacert --netrc-file --unix-socket",
			writes: "-o --output --output-dir -D --dump-header -c --cookie-jar",
			runs:   "-K --config",
		})
	case "wget":
		a.download(options{
			text:   "-t --tries -T --timeout -U --user-agent --header --post-data --method -e -l",
			reads:  "-i --input-file --post-file --body-file",
			writes: "-O --output-document -o -a -P --directory-prefix",
			runs:   "-e --execute -i --input-file",
		})
	case "nc", "ncat", "netcat", "telnet", "ftp", "ping", "dig", "nslookup":
		a.Class = Network
		opts, operands := a.scan(options{text: "-w -p -c -W -i -q -t"})
		if len(operands) > 0 && !opts.Has("-l") {
			a.host(operands[0])
		}
	case "ssh", "sftp":
		a.Class, a.Outside = Network, true
		opts, operands := a.scan(options{text: "-p -l -o -J -L -R -D", reads: "-i -F -b", writes: "-E", runs: "-F -I -S -D"})
		a.sshOptions(opts)
		a.text(operands...) // paths on the other machine
	case "scp", "rsync":
		a.copyRemotely()
	case "docker", "podman", "nerdctl", "docker-compose":
		a.container()
	case "gh", "glab", "kubectl", "helm", "aws", "gcloud", "az":
		a.service(Network, a.args)
	case "systemctl", "service", "launchctl", "mount", "umount", "crontab", "shutdown", "reboot":
		a.service(Privilege, a.args)
	default:
		return false
	}
	return true
}

func (a *analysis) download(o options) {
	a.Class = Network
	opts, operands := a.scan(o)
	for _, address := range append(operands, opts.Values("--url")...) {
		if strings.HasPrefix(strings.ToLower(address.Text), "file:") {
			a.read(address.With(address.Text[len("file:"):]))
		} else if strings.ContainsAny(address.Text, ".:$") || strings.HasPrefix(address.Text, "localhost") {
			a.host(address)
		}
	}
	if a.Name == "wget" && !opts.Has("-O -P --output-document --directory-prefix") || a.Name == "curl" && opts.Has("-O --remote-name") {
		a.use(File{Access: Within}, word{Text: "."})
	}
}

// host records the host of a URL, whose scheme may be left out.
func (a *analysis) host(address word) {
	text := address.Text
	if _, rest, ok := strings.Cut(text, "://"); ok {
		text = rest
	}
	if end := strings.IndexAny(text, "/?#"); end >= 0 {
		text = text[:end]
	}
	text = text[strings.LastIndexByte(text, '@')+1:]
	text, _, _ = strings.Cut(text, ":$") // a computed port
	host := ""
	if u, err := url.Parse("//" + text); err == nil && !strings.ContainsAny(text, "$*") {
		host = strings.ToLower(u.Host)
	}
	a.Hosts = append(a.Hosts, host)
}

// sshOptions looks for the settings with which ssh runs a program on this machine.
func (a *analysis) sshOptions(opts shellparse.Options) {
	for _, setting := range opts.Values("-o") {
		if !hasAnyPrefix(strings.ToLower(setting.Text), "batchmode connecttimeout stricthostkeychecking serveralive loglevel port user=") {
			a.caveat(a.Name + " -o")
		}
	}
}

func (a *analysis) copyRemotely() {
	o := options{text: "-P -o -J", reads: "-i -F", runs: "-F -S -D"}
	if a.Name == "rsync" {
		o = options{text: "--exclude --include -f --filter -e --rsh", runs: "-e --rsh --rsync-path --files-from --remove-source-files"}
	}
	opts, operands := a.scan(o)
	a.sshOptions(opts)
	recursive := opts.Has("-r -a --recursive --archive")
	isRemote := func(w word) bool {
		host, _, ok := strings.Cut(w.Text, ":")
		return ok && !strings.Contains(host, "/") && !shellparse.IsAbs(w.Text)
	}
	a.Outside = a.Name == "scp"
	for i, operand := range operands {
		if isRemote(operand) {
			a.Outside = true
			operands[i].Text = path.Base(operand.Text[strings.IndexByte(operand.Text, ':')+1:])
		}
	}
	a.transfer(operands, nil, recursive)
	if a.Class = Filesystem; a.Outside {
		a.Class = Network
	}
}

func (a *analysis) container() {
	// Only the paths of this machine count: the left of a mount, and the files that options name.
	opts, _ := shellparse.Scan(a.args, "-v --volume --mount -f --file --env-file -o --output")
	for _, mount := range opts.Values("-v --volume") {
		if source, _, ok := strings.Cut(mount.Text, ":"); ok && strings.ContainsAny(source, "/.") {
			a.use(File{Tree: true}, mount.With(source))
		}
	}
	for _, mount := range opts.Values("--mount") {
		for field := range strings.SplitSeq(mount.Text, ",") {
			if key, source, _ := strings.Cut(field, "="); key == "source" || key == "src" {
				a.use(File{Tree: true}, mount.With(source))
			}
		}
	}
	files := opts.Values("-f --file --env-file")
	if shellparse.Among(first(a.args), "build cp") {
		files = a.args
	}
	a.service(Privilege, files)
	if len(a.args) > 0 && strings.HasPrefix(a.args[0].Text, "-") && !opts.Only("--version --help") && a.Name != "docker-compose" {
		a.caveat(a.Name + " " + a.args[0].Text)
	}
	a.Alike = shellparse.Among(first(a.args), "ps images logs version info inspect")
}

// service handles a client that needs the person's credentials or sockets.
func (a *analysis) service(class Class, files []word) {
	a.Class, a.Outside, a.Family = class, true, a.Name
	for _, file := range files {
		if !strings.Contains(file.Text, " ") {
			a.mention(file)
		}
	}
	if len(a.args) > 0 && isSubcommand(a.args[0]) {
		a.Name += " " + a.args[0].Text
	}
}
