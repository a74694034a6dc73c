package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/belay/belay/internal/app"
	"github.com/belay/belay/internal/front/headless"
	"github.com/belay/belay/internal/guard/policy"
	"github.com/belay/belay/internal/state/config"
)

const (
	maxVerifyRetries = 100
	maxImages        = 20
)

type execOptions struct {
	*globals
	app    app.Options
	output headless.Output

	inputFormat, appendFile, schemaFile string
	images                              []string
}

func (o *execOptions) addFlags(f *pflag.FlagSet) {
	f.SortFlags = false

	contract := &o.app.Contract
	listFlag(f, &contract.Checks, "verify", "`command` that must exit 0 after the model stops (repeatable)")
	listFlag(f, &contract.Artifacts, "expect-artifact", "`path` that must exist after the model stops (repeatable)")
	f.IntVar(&contract.Retries, "verify-retries", 0, "hand a failed check back to the model up to `n` times")
	o.setting(f, "verify-timeout", "verifyTimeoutMs", "`time` allowed for each check, in ms or as 10m")
	valueFlag(f, &o.schemaFile, "json-schema", "JSON Schema `file` that the final answer must match")

	choiceFlag(f, &o.output.Format, "output-format", "what to print", headless.Text, headless.JSON, headless.StreamJSON)
	choiceFlag(f, &o.inputFormat, "input-format", "what standard input holds", headless.Text, headless.StreamJSON)
	f.BoolVar(&o.output.Partial, "partial-messages", false, "emit text_delta events")
	f.BoolVar(&o.output.Thinking, "include-thinking", false, "emit thinking events")
	f.BoolVarP(&o.output.Quiet, "quiet", "q", false, "print no progress on standard error")

	choiceFlag(f, &o.app.Mode, "permission-mode", "all tools, read-only, or only the allowed tools", policy.Auto, policy.Plan, policy.Strict)
	namesFlag(f, &o.app.AllowTools, "allow-tool", "add these tool `names` (repeatable, comma-separated)")
	namesFlag(f, &o.app.DenyTools, "deny-tool", "remove these tool `names`, whatever else is allowed")

	o.addLimitFlags(f)

	choice := &o.app.Session
	valueFlag(f, &choice.ID, "session-id", "resume the session with this `id`, or create it")
	valueFlag(f, &choice.Resume, "resume", "resume the session with this `id` or path")
	f.BoolVarP(&choice.Continue, "continue", "c", false, "resume this folder's newest session")
	f.BoolVar(&choice.Fork, "fork", false, "go on in a copy of the session")
	f.BoolVar(&choice.NoSave, "no-save-session", false, "write no session")

	listFlag(f, &o.images, "image", "picture `file` to attach to the prompt (repeatable)")
	f.StringVar(&o.app.Appended, "append-system-prompt", "", "`text` to add to the system prompt")
	valueFlag(f, &o.appendFile, "append-system-prompt-file", "`file` to add to the system prompt")
	valueFlag(f, &o.app.Script, "script", "JSON `file` of replies to play instead of calling a model")
}

func (o *execOptions) addLimitFlags(f *pflag.FlagSet) {
	limits := &o.app.Limits
	f.Func("max-turns", "stop before model turn `n`+1", func(s string) (err error) {
		if limits.Turns, err = strconv.Atoi(s); err != nil || limits.Turns < 1 {
			return errors.New("use a whole number from 1")
		}
		return nil
	})
	f.Func("max-duration", "stop after this `time`, in ms or as 10m", func(s string) (err error) {
		if limits.Duration, err = config.ParseDuration(s); err != nil || limits.Duration <= 0 {
			return errors.New("use milliseconds, or a time such as 90s or 10m")
		}
		return nil
	})
	f.Func("max-cost", "start no turn once the run has cost this many US `dollars`", func(s string) (err error) {
		limits.Cost, err = strconv.ParseFloat(strings.TrimPrefix(s, "$"), 64)
		if err != nil || limits.Cost <= 0 || math.IsNaN(limits.Cost) {
			return errors.New("use an amount above 0, such as 0.50")
		}
		return nil
	})
	o.setting(f, "tool-timeout", "toolTimeoutMs", "`time` allowed for each tool call")
	o.setting(f, "idle-timeout", "idleTimeoutMs", "`time` that the provider may stay silent; pings do not count")
	o.setting(f, "retry-max", "retry.max", "retry a failed request up to `n` times")
	o.shortcut(f, "no-retry", "retry.max", "0", "the same as --retry-max 0")
	o.toggle(f, "compaction", "compaction.enabled", "shorten the history when it fills the context window")
	o.setting(f, "compaction-threshold", "compaction.threshold", "`share` of the window at which to do so")
}

// check refuses flags that contradict each other.
func (o *execOptions) check() error {
	choice := o.app.Session
	resumes := choice.Resume != "" || choice.Continue
	switch {
	case choice.Resume != "" && choice.Continue:
		return errors.New("--resume and --continue both choose the session; keep one")
	case choice.ID != "" && resumes && !choice.Fork:
		return errors.New("--session-id already chooses the session; drop it, or add --fork to give a copy that name")
	case choice.Fork && !resumes && choice.ID == "":
		return errors.New("--fork needs a session to copy; add --resume ID or --continue")
	case o.app.Contract.Retries < 0 || o.app.Contract.Retries > maxVerifyRetries:
		return fmt.Errorf("--verify-retries takes a number from 0 to %d", maxVerifyRetries)
	case len(o.images) > maxImages:
		return fmt.Errorf("a prompt takes at most %d images", maxImages)
	}
	return nil
}

// choiceFlag adds a flag that takes one of values, by default the first.
func choiceFlag[T ~string](f *pflag.FlagSet, target *T, name, usage string, values ...T) {
	*target = values[0]
	options := strings.ReplaceAll(strings.Trim(fmt.Sprint(values), "[]"), " ", "|")
	f.Func(name, fmt.Sprintf("%s: one `choice` of %s", usage, options), func(s string) error {
		if *target = T(s); !slices.Contains(values, *target) {
			return errors.New("use " + options)
		}
		return nil
	})
}

// nonBlankFlag refuses an empty value, which is usually an unset variable: an empty check would pass.
func nonBlankFlag(f *pflag.FlagSet, name, usage string, set func(string)) {
	f.Func(name, usage, func(s string) error {
		if strings.TrimSpace(s) == "" {
			return errors.New("it is empty; give a value or leave the flag out")
		}
		set(s)
		return nil
	})
}

func valueFlag(f *pflag.FlagSet, target *string, name, usage string) {
	nonBlankFlag(f, name, usage, func(s string) { *target = s })
}

func listFlag(f *pflag.FlagSet, target *[]string, name, usage string) {
	nonBlankFlag(f, name, usage, func(s string) { *target = append(*target, s) })
}

func namesFlag(f *pflag.FlagSet, target *[]string, name, usage string) {
	nonBlankFlag(f, name, usage, func(s string) { *target = append(*target, strings.Fields(strings.ReplaceAll(s, ",", " "))...) })
}
