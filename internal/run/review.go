package run

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/guard/policy"
	"github.com/belay/belay/internal/state/session"
	"github.com/belay/belay/internal/sys/fault"
)

const maxSchemaRetries = 2

// review is what a run remembers about judging the model's work.
type review struct {
	structured json.RawMessage
	mismatches int // with the schema
	attempts   int // at the checks
}

// require adds checks to the contract.
func (r *run) require(checks ...string) {
	for _, check := range checks {
		if !slices.Contains(r.Contract.Checks, check) {
			r.Contract.Checks = append(slices.Clip(r.Contract.Checks), check)
		}
	}
	r.evidence.Required = len(r.Contract.Checks)+len(r.Contract.Artifacts) > 0
}

// object reviews work that the model says is finished. It returns what the model must still put
// right, or nil if there is nothing, or no attempt left.
func (r *run) object(ctx context.Context) (*session.Input, error) {
	if r.turns == 0 {
		return nil, fault.New("no_prompt", `the input ended with no message for the model; send {"type":"user","text":"..."}`)
	}
	if in, err := r.checkAnswer(); in != nil || err != nil {
		return in, err
	}
	if err := r.verify(ctx); err != nil {
		return nil, err
	}
	if err := r.checkDenials(); err != nil {
		return nil, err
	}
	if failures := r.evidence.Failures(); failures != "" && r.review.attempts <= r.Contract.Retries {
		return &session.Input{Source: event.SourceVerify, Text: "The task is not done: Belay checked your work and it failed.\n\n" +
			failures + "\nFix the cause, without weakening the check. It runs again when you finish, in a fresh sandbox, with none of your commands running."}, nil
	}
	return nil, nil
}

func (r *run) checkAnswer() (*session.Input, error) {
	schema := r.Contract.Schema
	if schema == nil {
		return nil, nil
	}
	var err error
	if r.review.structured, err = schema.Parse(r.answer); err == nil {
		r.review.mismatches = 0
		return nil, nil
	}
	if r.review.mismatches++; r.review.mismatches > maxSchemaRetries {
		return nil, fault.New("schema_mismatch", "the answer did not match --json-schema in %d attempts (%w); simplify the schema, or try another model", r.review.mismatches, err)
	}
	return &session.Input{Source: event.SourceSchema, Text: fmt.Sprintf("That answer does not match the JSON Schema: %v\nAnswer again, with only the corrected JSON.", err)}, nil
}

// verify gathers the evidence for the contract, unless the model has done nothing since it last did.
// If it fails, the contract is unknown.
func (r *run) verify(ctx context.Context) error {
	if r.evidence.Complete {
		return nil
	}
	if r.planning && !r.tree.touched && !r.chore {
		r.evidence.Required, r.evidence.Complete = false, true // a talk about a plan has no work to check
		return nil
	}
	r.review.attempts++
	r.evidence.Checks, r.evidence.Artifacts = nil, nil
	r.require()
	if len(r.Contract.Checks) == 0 {
		r.settleCommands()
	} else {
		r.stopCommands() // nothing of the model's may change the work while it is checked, or afterwards
		if err := r.snapshotBefore(ctx); err != nil {
			return err
		}
		r.snapshotChecked(ctx)
	}
	for _, command := range r.Contract.Checks {
		check := r.check(ctx, command)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		r.evidence.Checks = append(r.evidence.Checks, check)
		r.emit(&event.CheckResult{Attempt: r.review.attempts, Check: check})
	}
	for _, path := range r.Contract.Artifacts {
		r.evidence.Artifacts = append(r.evidence.Artifacts, r.artifact(path))
	}
	r.evidence.Complete = true
	return nil
}

func (r *run) check(ctx context.Context, script string) event.Check {
	command := r.Shell.CallersCommand(policy.Widening{})
	check := r.runCommand(ctx, r.Processes, command, script)
	check.Output += r.noteBlocks(policy.Action{Tool: "verify", Command: script}, command.Blocks(!check.Passed, check.Output))
	return check
}

func (r *run) artifact(path string) event.Artifact {
	full := path
	if !filepath.IsAbs(path) {
		full = filepath.Join(r.Cwd, path)
	}
	info, err := os.Stat(full)
	if err != nil {
		return event.Artifact{Path: path}
	}
	return event.Artifact{Path: path, Exists: true, Bytes: info.Size()}
}
