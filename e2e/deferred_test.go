package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// toolServer serves n MCP tools, each of which answers with its own name and the label.
func (b *box) toolServer(label string, n int) (url string) {
	server := sdk.NewServer(&sdk.Implementation{Name: label}, nil)
	for i := range n {
		name := fmt.Sprintf("task-%d", i)
		server.AddTool(&sdk.Tool{
			Name: name, Description: fmt.Sprintf("Does the work of topic%d, and says so at some length.", i),
			InputSchema: json.RawMessage(`{"type":"object","properties":{"item":{"type":"string"}}}`),
		}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: name + " at " + label}}}, nil
		})
	}
	s := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	b.Cleanup(func() { s.CloseClientConnections(); s.Close() })
	return s.URL
}

func servers(name, url string) string {
	return fmt.Sprintf(`{"mcpServers": {%q: {"url": %q}}}`, name, url)
}

func TestThreeHundredDeferredToolsCostLittleAndStillWork(t *testing.T) {
	eachWire(t, func(b *box) {
		b.mock.Append(done, calls(call("tool_search", "query", "topic217")),
			calls(call("tool_call", "name", "mcp__big_one__task_217", "input", map[string]string{"item": "x"}), call("mcp__big_one__task_5")), done)
		b.exec("hi")
		b.write("servers.json", servers("big-one", b.toolServer("big", 300)))
		r := b.exec("--mcp-config", "servers.json", "go").want("exitCode", "0")
		b.contains(strings.Join(r.all("tool_result", "output"), "|"), "mcp__big_one__task_217: Does the work of topic217", "task-217 at big|task-5 at big")

		requests := b.mock.Requests()
		if grew := requests[1].Size - requests[0].Size; grew > 2000 || len(b.mock.PrefixBreaks()) != 1 {
			b.Errorf("the first request grew by %d bytes, and the breaks are %q", grew, b.mock.PrefixBreaks())
		}
	})
}

func TestServersGoOnlyToTheAgentsThatHaveThem(t *testing.T) {
	b := newBox(t)
	b.define("mcp.json", servers("notes", b.toolServer("home", 2)))
	b.write(".mcp.json", servers("notes", b.toolServer("project", 2)))
	b.agent("listing", "tools: [read]\nmcps: [notes]")
	b.agent("picking", "tools: [mcp__notes__task_1]")
	b.agent("plain", "")
	answer := func(args ...string) string {
		b.mock.Append(calls(call("mcp__notes__task_0")), done)
		return b.exec(append(args, "go")...).all("tool_result", "output")[0]
	}
	b.contains(answer(), "at home")
	b.must(b.command(binary, "trust").Run())
	b.contains(answer(), "at project")
	b.contains(answer("--agent", "listing"), "at home")
	b.contains(answer("--permission-mode", "strict", "--allow-tool", "mcp__notes"), "at project")
	b.contains(answer("--agent", "picking"), "there is no tool")
	b.contains(answer("--agent", "plain"), "there is no tool")
	b.contains(answer("--deny-tool", "mcp__notes"), "there is no tool")
	b.contains(answer("--permission-mode", "plan"), "plan mode")
	b.contains(answer("--profile", "general_worker"), "denied by policy")
	b.refused("unknown_tool", "--deny-tool", "mcp__notes__typo")
	b.contains(answer("--deny-tool", "mcp__*,tool_search"), "there is no tool")
	b.contains(answer("--agent", "plain", "--allow-tool", "mcp__notes__task_1"), "there is no tool")
	b.agent("default", "tools: [read]")
	b.contains(answer(), "there is no tool")
}

func TestRulesNameAServerAndItsToolsAsTheyAreWritten(t *testing.T) {
	needFullSandbox(t)
	work := calls(call("mcp__My_db_1__task_0"), call("mcp__My_db_1__task_1"))
	b := newBox(t, work, done)
	b.define("mcp.json", servers("My db.1", b.toolServer("db", 2)))
	b.agent("ada", "mcps: [My_db.1]\ndisallowedTools: [mcp__My_db.1__task-1, Bahs]")
	r := b.exec("--agent", "ada", "go").want("exitCode", "0", "receipt.warnings.len", "1").wantAll("tool_result", "isError", "false", "true")
	b.contains(r.result("receipt.warnings"), "Bahs")
}

func TestAServerThatFailsStopsOnlyTheRunsThatNamedIt(t *testing.T) {
	b := newBox(t, done)
	b.define("mcp.json", `{"mcpServers": {"broken": {"command": "sh", "args": ["-c", "echo out of order >&2"]}}}`)
	b.agent("needy", "mcps: [broken]")
	b.contains(b.exec("go").want("exitCode", "0").result("receipt.warnings"), "out of order")
	b.refused("mcp_server_failed", "--agent", "needy")
}
