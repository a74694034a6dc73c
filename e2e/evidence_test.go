//go:build unix

package e2e

import (
	"slices"
	"syscall"
	"testing"
)

func TestAJobWhoseRunnerIsKilledReportsWhatHappened(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"in the checkout": nil, "in a worktree": {"--worktree"}} {
		t.Run(name, func(t *testing.T) {
			b := newJobBox(t, calls(bash("rm README.md")), calls(bash("git push origin main")), hang)
			b.write("README.md", "one\ntwo\n")
			b.sh("git init -q . && git add . && git -c user.name=a -c user.email=a@example.invalid commit -qm first")
			id := b.job(slices.Concat([]string{"start", "--verify", "true"}, flags, []string{"go"})...)
			_, err := b.mock.Wait(t.Context(), 3)
			b.must(err)
			b.signal(id, syscall.SIGKILL)

			result := b.verdict(id).want(
				"outcome", "process_error", "contract_status", "unknown", "exitCode", "1", "turns", "2",
				"receipt.changes.len", "1", "receipt.changes.0.path", "README.md", "receipt.changes.0.status", "deleted", "receipt.changes.0.removed", "2",
				"receipt.commands.len", "1", "receipt.commands.0.command", "rm README.md", "receipt.commands.0.exit", "0",
				"receipt.blockers.len", "1", "receipt.blockers.0.command", "git push origin main",
			)
			if result.get("usage.inputTokens") == "0" || result.get("cost.amount") == "0" || result.get("receipt.sandbox.backend") == "unknown" {
				t.Errorf("it used %s for %s, in the sandbox %s", result.get("usage"), result.get("cost"), result.get("receipt.sandbox"))
			}
			b.contains(result.get("headline"), "1 file changed")
			b.contains(b.job("diff", id), "-one")
		})
	}
}

func TestAKilledJobListsTheCommandThatWasRunning(t *testing.T) {
	command := "echo made >made.txt; " + holdsFifo
	b := newJobBox(t, calls(bash(command)), done)
	opened := b.gate()
	id := b.job("start", "go")
	awaitDeath := opened()
	b.signal(id, syscall.SIGKILL)
	awaitDeath()
	result := b.verdict(id).want("outcome", "process_error", "turns", "1", "receipt.commands.len", "1", "receipt.commands.0.command", command)
	b.contains(result.get("receipt.commands.0"), `"exit":null`)
	b.contains(result.get("receipt.changes"), "made.txt")

	// Reading the journal has not ended its run, so the next still learns of the interruption.
	next := b.verdict(b.job("start", "--session-id", id, "go on")).want("outcome", "success_unverified", "turns", "1", "receipt.commands.len", "0")
	b.contains(next.get("receipt.warnings"), "was interrupted")
}

func TestAJobKilledDuringItsChecksListsThoseThatEnded(t *testing.T) {
	needFullSandbox(t)
	b := newJobBox(t, done)
	opened := b.gate()
	id := b.job("start", "--verify", "echo first", "--verify", holdsFifo, "go")
	awaitDeath := opened()
	b.signal(id, syscall.SIGKILL)
	awaitDeath()
	b.verdict(id).want("outcome", "process_error", "contract_status", "unknown", "result", "Done.", "receipt.checks.len", "1", "receipt.checks.0.passed", "true")
}
