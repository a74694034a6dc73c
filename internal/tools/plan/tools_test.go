package plan

import (
	"strings"
	"testing"
)

func TestMalformedQuestionsAndPlansGoBackToTheModel(t *testing.T) {
	d := &Desk{MaxRounds: 1, Planning: func() bool { return true }}
	ask, submit := d.Tools()[0], d.Tools()[1]
	const a, b = `{"label":"a"}`, `{"label":"b","recommended":true}`
	question := func(options ...string) string {
		return `{"question":"q","options":[` + strings.Join(options, ",") + `]}`
	}
	for questions, want := range map[string]string{
		"": "from 1 to 5 questions",
		strings.Repeat(question(a, b)+",", 5) + question(a, b): "from 1 to 5 questions",
		question(b):                  "from 2 to 4 options",
		question(a, a, a, a, b):      "from 2 to 4 options",
		question(a, a):               "exactly one recommended",
		question(b, b):               "exactly one recommended",
		question(`{"label":" "}`, b): "is empty",
	} {
		if _, err := ask.Prepare([]byte(`{"questions":[` + questions + `]}`)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", questions, err, want)
		}
	}
	if _, err := submit.Prepare([]byte(`{"title":"t","summary":"s","steps":[]}`)); err == nil {
		t.Error("a plan with no step was taken")
	}

	sound := []byte(`{"questions":[` + question(a, b) + `]}`)
	_, first := ask.Prepare(sound)
	_, second := ask.Prepare(sound)
	d.NewMessage()
	if _, third := ask.Prepare(sound); first != nil || second == nil || third != nil {
		t.Errorf("got %v, %v and %v, want one round for each message", first, second, third)
	}
}
