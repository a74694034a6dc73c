//go:build e2e && unix

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/belay/belay/internal/llm/llmtest"
	"github.com/belay/belay/internal/tools/plan"
)

// questions recommends the second option of each.
func questions(n, options int) llmtest.Step {
	all := make([]plan.Question, n)
	for i := range all {
		all[i].Question = fmt.Sprintf("What about matter %d, which takes more than a few words to put to you?", i+1)
		for j := range options {
			all[i].Options = append(all[i].Options, plan.Option{
				Label: fmt.Sprintf("choice %d%c", i+1, 'a'+j), Description: strings.Repeat("It has its merits. ", 6), Recommended: j == 1,
			})
		}
	}
	return calls(call("ask_user", "questions", all))
}

func proposal(title string, steps int, checks ...string) llmtest.Step {
	all := make([]plan.Step, steps)
	for i := range all {
		all[i] = plan.Step{Title: fmt.Sprintf("Do part %d.", i+1), Detail: "With care."}
	}
	return calls(call("submit_plan", "title", title, "summary", "In short.", "steps", all, "checks", checks))
}

var writeA = call("write_file", "path", "a.txt", "content", "built\n")

func TestPlanQuestionsApprovalThenEdits(t *testing.T) {
	b := newBox(t, calls(writeA), questions(2, 2), proposal("First try", 1), proposal("Second try", 2, "grep built a.txt"),
		calls(writeA), proposal("Needless", 1), done, llmtest.Step{Text: "Remembered."})
	p := b.ui(100, 40, "--verify", "test -e a.txt")
	p.press("BTab")
	p.see("PLAN")
	p.send("plan it")
	p.see("Question 1 of 2")
	p.press("Up", "Enter", "Left", "Enter", "Down")
	p.press("Enter")
	p.send("my own words")
	p.see("choice 1a", "my own words", "!Question 2 of 2")
	p.press("Enter")
	p.see("Review the plan", "First try")
	p.press("r")
	p.send("add a check")
	if p.see("Second try", "grep built a.txt", "approve", "PLAN"); b.read("a.txt") != "" {
		t.Fatal("plan mode wrote a file")
	}
	p.press("a")
	p.idle("You approved the plan", "Verified", "✓ test -e a.txt", "✓ grep built a.txt", "BUILD")
	for i, want := range []string{
		"error=true write_file was refused: plan mode", "error=false The user answered", "add a check", "error=false The user approved",
		"error=false Created a.txt", "error=true submit_plan was refused",
	} {
		b.contains(b.told()[i], want)
	}
	b.contains(b.told()[1], "choice 1a", "my own words")
	if breaks := b.mock.PrefixBreaks(); breaks != nil {
		t.Error(breaks)
	}

	p.send("/compact")
	p.idle("ompacted")
	p.send("what was the plan?")
	p.idle("Remembered.")
	b.contains(b.said()[0], "The plan that the user approved", "Second try")
}

func TestFiveQuestionsFitASmallScreenAndEnterTakesTheRecommendations(t *testing.T) {
	b := newBox(t, questions(5, 4), questions(1, 2), questions(1, 2), done)
	b.write("../home/.belay/config.json", `{"planModeMaxAskRounds": 2}`)
	p := b.ui(80, 24, "--plan", "ask me")
	for i := 1; i <= 5; i++ {
		p.see(fmt.Sprintf("matter %d", i), fmt.Sprintf("choice %da", i), fmt.Sprintf("choice %dd", i), "recommended", "own answer", "PLAN")
		p.press("Enter")
	}
	p.see("choice 1b", "choice 5b")
	p.press("Enter")
	p.see("choice 1a")
	p.press("Escape")
	p.idle("Done.")
	b.contains(b.told()[0], "choice 1b", "choice 2b", "choice 3b", "choice 4b", "choice 5b")
	b.contains(b.told()[1], "error=false The user chose not to answer")
	b.contains(b.told()[2], "all 2 rounds")
}

func TestAVeryLongPlanScrollsAndASecondEscAborts(t *testing.T) {
	b := newBox(t, proposal("Long", 300, "true"), proposal("Revised", 1))
	p := b.ui(80, 24, "--plan", "--session-id", "s", "plan it")
	p.see("Do part 1.", "approve", "PLAN", "!Do part 300.")
	p.press("-N", "60", "NPage")
	p.see("Do part 300.", "$ true", "approve", "PLAN")
	p.press("Escape")
	p.see("Revised", "approve")
	p.press("Escape")
	p.idle("Interrupted", "PLAN")
	b.contains(b.told()[0], "error=false The user did not approve")
	if journal := b.read("../home/.belay/sessions/s.jsonl"); strings.Contains(journal, `"type":"error"`) || len(b.mock.Requests()) != 2 {
		t.Errorf("after %d requests the journal is %s", len(b.mock.Requests()), journal)
	}
}

func TestPlanModeStartsAtOnceAndEndsOnlyWithTheRun(t *testing.T) {
	b := newBox(t)
	command, open := b.gate()
	b.mock.Append(calls(command, writeA), done)
	p := b.ui(80, 30, "build it")
	p.see("at-the-gate", "BUILD")
	p.press("BTab")
	p.see("PLAN", "!BUILD")
	p.press("BTab")
	p.see("PLAN → BUILD")
	p.resize(14, 3)
	p.see("PLAN")
	p.resize(80, 30)
	open()
	p.idle("Done.", "BUILD", "!PLAN")
	b.contains(b.told()[1], "plan mode is read-only")
	b.contains(strings.Join(b.said(), "\n"), "Plan mode is on")
}

func TestAYesDoesNotOutlastASwitchToPlanMode(t *testing.T) {
	b := newBox(t, calls(writeA), done)
	p := b.ui(80, 30, "--confirm", "write")
	p.see("needs your approval")
	p.press("BTab", "y")
	if p.idle("Done."); b.read("a.txt") != "" {
		t.Error("plan mode wrote a file")
	}
}

func TestPlanModeOffersAShellThatCannotWrite(t *testing.T) {
	sneaky := calls(bash(`python3 -c 'print(6*7, flush=True); open("a.txt", "w")'`))
	b := newBox(t, sneaky, llmtest.Step{Text: "Refused."}, sneaky, llmtest.Step{Text: "Ran."})
	b.env = append(b.env, "BELAY_PLAN=1")
	p := b.ui(100, 40, "look")
	p.idle("Refused.", "/plan shell")
	p.send("/plan shell")
	p.idle("now runs commands")
	p.send("again")
	p.idle("Ran.")
	b.contains(b.told()[1], "42", "Read-only file system")
	b.contains(b.read("../home/.belay/config.json"), `"planModeShell": true`)
	b.sh("test ! -e a.txt")
}

func TestAnUnansweredPlanIsNotApproved(t *testing.T) {
	b := newBox(t, proposal("Unread", 1), done)
	b.write("../home/.belay/config.json", `{"planModeHumanTimeoutMs": 100, "planModeDefault": true}`)
	b.ui(80, 30, "plan it").idle("Done.", "PLAN", "!Review the plan")
	b.contains(b.told()[0], "error=false The user did not answer")
}

func TestPlanModeComesWithAMendedConfigAndWithAResumedSession(t *testing.T) {
	b := newBox(t, done)
	b.write("../home/.belay/config.json", `{"planModeDefault": true`)
	p := b.terminal(100, 30, "--provider", "anthropic", "--base-url", b.url, "--session-id", "planned")
	p.idle("Nothing runs")
	b.write("../home/.belay/config.json", `{"planModeDefault": true}`)
	p.send("/reload")
	p.idle("sandboxed", " PLAN ")
	p.send("think")
	p.idle("Done.")
	p.send("/clear")
	p.press("BTab")
	p.idle("!Done.", " BUILD ")
	p.send("/resume planned")
	p.idle("Done.", " PLAN ")
}
