#!/usr/bin/env bash
# Makes docs/terminal.png from the real UI and a scripted model. It needs Go, tmux and Chromium.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
home=$(mktemp -d)
term() { tmux -u -f /dev/null -S "$home/tmux" "$@"; }
trap 'term kill-server; rm -rf "$home"' EXIT

(cd "$here" && go build -o "$home/belay" ../../cmd/belay && go build -o "$home/page" .)
mkdir -p "$home/calendar" "$home/.belay"
cp "$here"/leap*.sh "$home/calendar"
echo '{"prices": {"script": {"input": 3, "output": 15}}}' >"$home/.belay/config.json"

term set -g status off \; new-session -d -x 96 -y 39 -c "$home/calendar" \
	env -i HOME="$home" PATH=/usr/bin:/bin TERM=xterm-256color COLORTERM=truecolor LANG=C.UTF-8 \
	"$home/belay" --script "$here/steps.json" --verify "sh leap_test.sh" "fix the failing test"
for _ in $(seq 100); do
	term capture-pane -p | grep -q Verified && break
	sleep 0.1
done
sleep 0.2
term capture-pane -p -e -N | "$home/page" >"$home/page.html"
env -i HOME="$home" PATH="$PATH" chromium --headless --no-sandbox --disable-background-networking --hide-scrollbars \
	--force-device-scale-factor=1.5 --window-size=896,734 --screenshot="$here/../terminal.png" "file://$home/page.html" 2>/dev/null
