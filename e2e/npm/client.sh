#!/bin/sh
# Plays a person at a terminal for the conformance suite: client.sh BELAY_EXEC_ARGUMENTS... URL.
# They run Belay, and log in when its error says to, twice at most.
for URL; do :; done
context() { node -p "JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? '{}').$1 ?? ''"; }
if [ "$MCP_CONFORMANCE_CONTEXT" ]; then
	CLIENT_ID=$(context client_id) CLIENT_SECRET=$(context client_secret)
fi
export URL CLIENT_ID CLIENT_SECRET BROWSER="node -e fetch(process.argv[1])"

for logins in 0 1 2; do
	belay "$@" >run.log 2>&1
	grep -q 'belay mcp login peer' run.log || exit 0
	[ $logins -lt 2 ] && belay mcp login peer || exit 1
done
