#!/usr/bin/env bash
# Makes the pictures of docs/dashboard.md from the dashboard's test. It needs Go and Chromium.
set -euo pipefail
cd "$(dirname "$0")/../.."
all=$(mktemp -d)
trap 'rm -rf "$all"' EXIT

go test -tags e2e ./e2e -run TestTheDashboardInChromium -pictures "$all"
mkdir -p docs/dashboard
cp "$all/overview-1280-light.png" docs/dashboard/overview.png
cp "$all/chat-asking-1280-dark.png" docs/dashboard/chat.png
cp "$all/graph-1280-light.png" docs/dashboard/graph.png
cp "$all/approvals-390-light.png" docs/dashboard/phone-approvals.png
cp "$all/chat-answered-390-dark.png" docs/dashboard/phone-chat.png
