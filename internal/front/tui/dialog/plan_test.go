package dialog

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/front/tui/inputtest"
	"github.com/belay/belay/internal/tools/plan"
)

// questions returns n questions of four options, of which the second is recommended.
func questions(n, descriptionWords int) (all []plan.Question) {
	for i := range n {
		q := plan.Question{Header: "Storage", Question: "Where should the sessions of signed-in users be kept?"}
		for _, letter := range "ABCD" {
			label := fmt.Sprintf("%c%d", letter, i)
			q.Options = append(q.Options, plan.Option{
				Label: label, Description: strings.Repeat("reason ", descriptionWords) + "end" + label, Recommended: letter == 'B',
			})
		}
		all = append(all, q)
	}
	return all
}

func TestQuestionsAnswers(t *testing.T) {
	for script, want := range map[string][]string{
		"<enter><enter><enter>":                           {"B0", "B1"},
		"<up><enter>4<enter>":                             {"A0", "D1"},
		"13<left><left><left><down><enter><enter><enter>": {"B0", "C1"},
		"5<enter>2 ways<enter><enter><enter>":             {"2 ways", "B1"},
		"my ow<left>x<enter><enter><enter>":               {"my oxw", "B1"},
		"mine<up><enter><enter><enter>":                   {"D0", "B1"},
		"<enter>5<left>1<up><enter><enter>":               {"A0", "D1"},
		"<enter><enter><esc>":                             nil,
	} {
		if d := NewQuestions(questions(2, 3)); !press(d, script) || !slices.Equal(d.Answers, want) {
			t.Errorf("%s gives %q, want %q", script, d.Answers, want)
		}
	}
}

func TestFiveLongQuestionsCanBeReadOnASmallScreen(t *testing.T) {
	for _, words := range []int{2, 25, 200} {
		d := NewQuestions(questions(5, words))
		for i := range 5 {
			press(d, "<up>")
			for _, letter := range "ABCD" {
				all := readAll(t, d, 40, 22, fmt.Sprintf("Question %d of 5", i+1), fmt.Sprintf("2  B%d (recommended)", i), "4  D", "Type your own answer")
				inputtest.Shows(t, all, "Where should", fmt.Sprintf("end%c%d", letter, i))
				press(d, "<down>")
			}
			press(d, "<up><enter>")
		}
		inputtest.Shows(t, inputtest.Screen(d.View, 40, 22), "Review your answers", "D0", "D4")
	}
}

func TestReviewVerdicts(t *testing.T) {
	for _, test := range []struct {
		script           string
		escAborts, abort bool
		want             plan.Verdict
	}{
		{script: "<enter><enter>a", want: plan.Verdict{Approved: true}},
		{script: "r<enter>add a test<enter>", want: plan.Verdict{Feedback: "add a test"}},
		{script: "rno<esc><esc>"},
		{script: "<esc>", escAborts: true, abort: true},
	} {
		r := NewReview(plan.Plan{Title: "Plan"}, test.escAborts)
		inputtest.Shows(t, inputtest.Screen(r.View, 40, 22), map[bool]string{true: "esc abort", false: "esc have it revised"}[test.escAborts])
		if !press(r, test.script) || r.Verdict != test.want || r.Abort != test.abort {
			t.Errorf("%s gives %+v and %v", test.script, r.Verdict, r.Abort)
		}
	}
}

func TestAllOfALongPlanCanBeRead(t *testing.T) {
	p, titles := plan.Plan{Title: "Plan", Checks: []string{"test  *a* `b`"}}, numbered("Step %d.", 80)
	for _, title := range titles {
		p.Steps = append(p.Steps, plan.Step{Title: title})
	}
	inputtest.Shows(t, readAll(t, NewReview(p, false), 40, 22, "a approve"), append(titles, p.Checks...)...)
}
